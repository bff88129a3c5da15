#pragma once

constexpr int kLimit = 100;

__host__ __device__ inline int offset(int value) {
  return value + 12;
}

int host_only(int value);
