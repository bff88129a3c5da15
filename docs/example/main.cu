#include <cmath>
#include <cstdio>

#include "heat.cuh"

namespace {

constexpr int steps = 200;
constexpr int centre = heat::cells / 2 + heat::side / 2;
constexpr float initial_heat = 1000;

/// Prints the outcome, and says whether the heat was conserved.
bool report(const char* processor, const heat::Plate& plate, float total) {
    std::printf("%s: after %d steps the centre holds %.3f of %.1f units of heat\n", processor,
                steps, plate[centre], total);
    return std::fabs(total - initial_heat) < 0.1F;
}

}  // namespace

int main() {
    heat::Plate start(heat::cells);
    start[centre] = initial_heat;

    try {
        int gpus = 0;
        if (cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0) {
            const heat::Plate end = heat::diffuse_on_gpu(start, steps);
            return report("GPU", end, heat::total_on_gpu(end)) ? 0 : 1;
        }
    } catch (const std::runtime_error& error) {
        // For example, a GPU older than the architectures compiled for.
        std::printf("Cannot use the GPU: %s\n", error.what());
    }

    const heat::Plate end = heat::diffuse_on_cpu(start, steps);
    return report("CPU", end, heat::total_on_cpu(end)) ? 0 : 1;
}
