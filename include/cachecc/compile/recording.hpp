#pragma once
#include "cachecc/compile/outputs.hpp"
#include "cachecc/compile/run_plan.hpp"

// Tells the session's recorder what each part of a compile depends on.
namespace cachecc {

/// Before the first step: the tools, their settings, and where headers are searched.
void record_setup(const Session& session);

void record_step(const Session& session, const Step& step, const StepResult& result);

/// After a success: stores the whole-compile record, if one can be made.
void record_result(const Session& session, const std::vector<StagedOutput>& outputs,
                   const Outcome& outcome, const WorkSummary& work);

}  // namespace cachecc
