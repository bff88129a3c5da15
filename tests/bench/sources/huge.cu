// An object of 500 MB, to show that cachecc streams it.
__global__ void first(char* out) { *out = 1; }

char table[500'000'000] = {1};
