#pragma once
#include "cachecc/base/settings.hpp"

namespace cachecc {

int show_stats(const Settings& settings, bool json);

}  // namespace cachecc
