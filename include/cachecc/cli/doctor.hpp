#pragma once
#include "cachecc/base/settings.hpp"

namespace cachecc {

/// `argv` is an nvcc and flags for the test compile; the nvcc on PATH if it is empty.
int doctor_command(const Settings& settings, Words argv);

}  // namespace cachecc
