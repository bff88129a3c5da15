#pragma once
#include <vector>

#include "cachecc/compile/outputs.hpp"
#include "cachecc/compile/run_plan.hpp"
#include "cachecc/key/work_summary.hpp"

namespace cachecc {

/// Describes what the steps did, and stores the list of their inputs. What it cannot find out is
/// left empty: a compile must not fail for its description.
WorkSummary summarise(const Session& session, const StepResults& results,
                      const std::vector<StagedOutput>& outputs);

}  // namespace cachecc
