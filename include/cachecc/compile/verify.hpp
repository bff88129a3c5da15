#pragma once
#include "cachecc/compile/ladder.hpp"

namespace cachecc {

/// Whether CACHECC_VERIFY picks this call.
bool should_verify(const Call& call, const Served& served);

/// Runs nvcc too, and leaves its result in place of ours. If the two differ, the entries behind
/// ours are removed, both are kept with a report, and the outcome's stderr says where.
Outcome verify(const Call& call, Store& store, const Served& served);

}  // namespace cachecc
