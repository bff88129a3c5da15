#pragma once
#include "cachecc/compile/step_cache.hpp"

namespace cachecc {

/// Runs a cudafe++, cicc, ptxas or fatbinary step, or takes its result from the store.
StepResult run_device_step(const Session& session, const Step& step);

}  // namespace cachecc
