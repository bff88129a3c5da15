# An ordinary CUDA project. Nothing here knows of cachecc: it is switched on when configuring, with
# -DCMAKE_CUDA_COMPILER_LAUNCHER=cachecc.
cmake_minimum_required(VERSION 3.18)

# Machine code for two architectures, and PTX of the second for newer GPUs.
set(CMAKE_CUDA_ARCHITECTURES "80-real;90" CACHE STRING "The GPUs to compile for")

project(heat LANGUAGES CUDA)

add_executable(heat diffuse.cu main.cu total.cu)
target_compile_features(heat PRIVATE cuda_std_17)
