// A little of everything that could make PTX or host code depend on more than it seems to.
int first_definition() { return 11; }

#include <assert.h>

#include "shared.h"

__constant__ float weights[4] = {1.5F, 2.5F, 3.5F, 4.5F};
__device__ int counter;

static __device__ int twice(int value) { return value * 2; }

template <int kCount, class T>
__global__ void reduce(const T* in, T* out) {
  __shared__ T partial[32];
  T sum = 0;
#pragma unroll 2
  for (int i = 0; i < kCount; ++i) {
    sum += in[i * 3 + threadIdx.x] * weights[i & 3];
  }
  partial[threadIdx.x & 31] = sum;
  __syncthreads();
  out[threadIdx.x] = partial[7] + offset(5);
}

__global__ void plain(int* out, int count) {
  out[0] = twice(count) + kLimit;
  atomicAdd(&counter, 9);
}

template <class F>
__global__ void apply(F function, int* out) {
  function(out);
}

int host_only(int value) {
  puts(R"(a raw string

# 1 "not a marker"
#if 0
#endif
)");
  return value + 21;
}

void launch(float* floats, int* ints) {
  reduce<8><<<1, 32>>>(floats, floats);
  plain<<<1, 1>>>(ints, 6);
  apply<<<1, 1>>>([] __device__(int* out) { *out = 13; }, ints);
}
