#pragma once
#include <optional>
#include <vector>

#include "cachecc/compile/step_cache.hpp"

namespace cachecc {

/// One for each step of the plan; nothing for those that nvcc would not have reached.
using StepResults = std::vector<std::optional<StepResult>>;

/// Runs the steps, side by side if the user allows it. It prints nothing and, but for Link steps,
/// writes only to the workspace, so the call can still be handed to nvcc if it throws.
StepResults run_plan(const Session& session);

/// The exit status and the diagnostics that nvcc gives for these results.
Outcome sum_up(const Session& session, const StepResults& results);

}  // namespace cachecc
