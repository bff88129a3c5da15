#pragma once
#include <functional>

#include "cachecc/compile/step_cache.hpp"

namespace cachecc {

/// For a cicc step whose input has changed: finds out whether the device code has. If not, it puts
/// the stored PTX and a fitting stub in place; otherwise it calls `run_cicc`. `flags` is the step's
/// key without its inputs and paths.
StepResult reuse_or_run_cicc(const Session& session, const Step& step, const Key& flags,
                             const std::function<StepResult()>& run_cicc);

}  // namespace cachecc
