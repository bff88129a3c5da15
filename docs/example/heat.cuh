// Heat spreading over a square plate whose edges wrap around, so that none of it is lost.
#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <vector>

namespace heat {

constexpr int side = 128;
constexpr int cells = side * side;

/// One temperature for each cell, row by row.
using Plate = std::vector<float>;

/// A cell's temperature one time step later.
__host__ __device__ inline float next_temperature(const float* plate, int cell) {
    constexpr float rate = 0.2F;
    const int x = cell % side;
    const int row = cell - x;
    const float around = plate[row + (x + 1) % side] + plate[row + (x + side - 1) % side] +
                         plate[(cell + side) % cells] + plate[(cell + cells - side) % cells];
    return plate[cell] + rate * (around - 4 * plate[cell]);
}

inline void check(cudaError_t status) {
    if (status != cudaSuccess) {
        throw std::runtime_error(cudaGetErrorString(status));
    }
}

Plate diffuse_on_cpu(Plate plate, int steps);
Plate diffuse_on_gpu(Plate plate, int steps);

float total_on_cpu(const Plate& plate);
float total_on_gpu(const Plate& plate);

/// A copy of some numbers in the GPU's memory.
class DeviceArray {
public:
    explicit DeviceArray(const std::vector<float>& values) : size_(values.size()) {
        check(cudaMalloc(&data_, bytes()));
        const cudaError_t status = cudaMemcpy(data_, values.data(), bytes(), cudaMemcpyDefault);
        if (status != cudaSuccess) {
            cudaFree(data_);
            check(status);
        }
    }
    DeviceArray(const DeviceArray&) = delete;
    DeviceArray& operator=(const DeviceArray&) = delete;
    ~DeviceArray() { cudaFree(data_); }

    float* data() const { return data_; }

    std::vector<float> download() const {
        std::vector<float> values(size_);
        check(cudaMemcpy(values.data(), data_, bytes(), cudaMemcpyDefault));
        return values;
    }

private:
    std::size_t bytes() const { return size_ * sizeof(float); }

    std::size_t size_;
    float* data_ = nullptr;
};

}  // namespace heat
