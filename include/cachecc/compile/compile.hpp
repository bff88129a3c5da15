#pragma once
#include "cachecc/base/environment.hpp"
#include "cachecc/base/settings.hpp"

namespace cachecc {

/// The main job. `argv` starts with the compiler. Returns its exit status, or becomes the compiler.
int compile(const Words& argv, const Settings& settings, const Environment& environment);

}  // namespace cachecc
