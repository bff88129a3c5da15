#include <cub/block/block_reduce.cuh>
#include <numeric>

#include "heat.cuh"

namespace heat {

__global__ void total_kernel(const float* plate, float* total) {
    using Reduce = cub::BlockReduce<float, side>;
    __shared__ Reduce::TempStorage storage;
    const float row = Reduce(storage).Sum(plate[blockIdx.x * side + threadIdx.x]);
    if (threadIdx.x == 0) {
        atomicAdd(total, row);
    }
}

float total_on_gpu(const Plate& plate) {
    const DeviceArray input(plate);
    const DeviceArray total(std::vector<float>{0});
    total_kernel<<<side, side>>>(input.data(), total.data());
    check(cudaGetLastError());
    return total.download().front();
}

float total_on_cpu(const Plate& plate) {
    return static_cast<float>(std::accumulate(plate.begin(), plate.end(), 0.0));
}

}  // namespace heat
