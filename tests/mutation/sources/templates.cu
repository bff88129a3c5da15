// Only template kernels, so the stub has no positions and a flat probe can stand alone.
int first_definition() { return 11; }

#include <assert.h>

#include "shared.h"

template <int kCount>
struct Tile {
  int values[kCount];
};

template <int kCount>
__global__ void copy(Tile<kCount> tile, int* out) {
  static __shared__ int staged[kCount];
  for (int i = 0; i < kCount; ++i) {
    staged[i] = tile.values[i] + offset(i) * 3;
  }
  printf(R"(staged

%d)", staged[threadIdx.x]);
  out[threadIdx.x] = kLimit;
}

int host_only(int value) {
  return value * 17;
}

void launch(int* out) {
  copy<<<1, 32>>>(Tile<4>{}, out);
  copy<<<1, 32>>>(Tile<6>{}, out);
}
