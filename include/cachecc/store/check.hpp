#pragma once
#include "cachecc/store/eviction.hpp"

namespace cachecc {

struct CheckResult {
  std::int64_t entries = 0;
  std::int64_t damaged = 0;
  Removal removed;
};

/// Reads every entry to its end, and removes the damaged ones.
CheckResult check_store(const Layout& layout, const OnProgress& progress = {});

}  // namespace cachecc
