// A few short kernels: the toolkit's headers take most of the time.
#include "library.h"

__global__ void scale(float* values, float factor, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] *= factor + 0.25F;
}

__global__ void clamp(float* values, float limit, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = fminf(values[i], limit);
}

void normalise(float* values, float peak, int count) {
  scale<<<(count + 255) / 256, 256>>>(values, 1 / peak, count);
  clamp<<<(count + 255) / 256, 256>>>(values, 1, count);
}

int library_version() { return 100; }
