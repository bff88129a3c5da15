// Fully unrolled convolutions: most of the time goes to cicc's optimiser and to ptxas.
#include "library.h"

template <int kRadius, int kRows, class T>
__global__ void convolve(const T* image, const T* weights, T* result, int width) {
  T sums[kRows][4] = {};
  const T* origin = image + blockIdx.y * kRows * width + (blockIdx.x * blockDim.x + threadIdx.x) * 4;
#pragma unroll
  for (int dy = -kRadius; dy <= kRadius; ++dy)
#pragma unroll
    for (int dx = -kRadius; dx <= kRadius; ++dx)
#pragma unroll
      for (int row = 0; row < kRows; ++row)
#pragma unroll
        for (int column = 0; column < 4; ++column)
          sums[row][column] += origin[(row + dy) * width + column + dx] * weights[dy * 16 + dx];
#pragma unroll
  for (int row = 0; row < kRows; ++row)
#pragma unroll
    for (int column = 0; column < 4; ++column)
      result[origin - image + row * width + column] = tanh(sums[row][column] + 0.25F);
}

template <class T>
void apply_all(const T* image, const T* weights, T* result, int width) {
  const dim3 grid(width / 512, width / 8);
  convolve<1, 16><<<grid, 128>>>(image, weights, result, width);
  convolve<2, 8><<<grid, 128>>>(image, weights, result, width);
  convolve<2, 12><<<grid, 128>>>(image, weights, result, width);
  convolve<3, 6><<<grid, 128>>>(image, weights, result, width);
  convolve<3, 8><<<grid, 128>>>(image, weights, result, width);
}

void apply(float* floats, double* doubles, int width) {
  apply_all(floats, floats, floats, width);
  apply_all(doubles, doubles, doubles, width);
}

int library_version() { return 100; }
