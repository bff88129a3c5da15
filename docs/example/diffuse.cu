#include <utility>

#include "heat.cuh"

namespace heat {

__global__ void diffuse_kernel(const float* before, float* after) {
    const int cell = blockIdx.x * side + threadIdx.x;
    after[cell] = next_temperature(before, cell);
}

Plate diffuse_on_gpu(Plate plate, int steps) {
    const DeviceArray first(plate);
    const DeviceArray second(plate);
    const DeviceArray* before = &first;
    const DeviceArray* after = &second;
    for (int step = 0; step < steps; ++step) {
        diffuse_kernel<<<side, side>>>(before->data(), after->data());
        check(cudaGetLastError());
        std::swap(before, after);
    }
    return before->download();
}

Plate diffuse_on_cpu(Plate plate, int steps) {
    Plate after(cells);
    for (int step = 0; step < steps; ++step) {
        for (int cell = 0; cell < cells; ++cell) {
            after[cell] = next_temperature(plate.data(), cell);
        }
        plate.swap(after);
    }
    return plate;
}

}  // namespace heat
