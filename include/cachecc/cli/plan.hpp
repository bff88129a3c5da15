#pragma once
#include "cachecc/base/settings.hpp"

namespace cachecc {

/// Shows what a compile would consist of. `argv` starts with nvcc.
int plan_command(const Settings& settings, const Words& argv);

}  // namespace cachecc
