#pragma once
#include <string>

#include "cachecc/cli/build_profile.hpp"

namespace cachecc {

/// The calls and their steps in the Trace Event format, which Perfetto opens.
std::string report_trace(const BuildProfile& profile);

}  // namespace cachecc
