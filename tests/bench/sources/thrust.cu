// A Thrust sort and a CUB reduction: some 1,500 headers, and most of the time in the front ends.
#include <thrust/device_vector.h>
#include <thrust/sort.h>

#include <cub/block/block_reduce.cuh>

#include "library.h"

__global__ void block_sum(const float* values, float* sums) {
  using Reduce = cub::BlockReduce<float, 128>;
  __shared__ Reduce::TempStorage storage;
  const float sum = Reduce(storage).Sum(values[blockIdx.x * 128 + threadIdx.x] + 0.25F);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

void sort_values(thrust::device_vector<float>& values) { thrust::sort(values.begin(), values.end()); }

int library_version() { return 100; }
