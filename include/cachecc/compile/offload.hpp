#pragma once
#include "cachecc/compile/session.hpp"

namespace cachecc {

// Runs cicc and ptxas elsewhere, if an executor or a step prefix is set.

/// Whether the step is sent away. It is not if it was quick last time, or if the executor cannot
/// be given all that it depends on.
bool is_offloaded(const Session& session, const Step& step);

/// The outcome of a local run, wherever it ran. Anything but a success is confirmed here.
Outcome run_offloaded(const Session& session, const Step& step, const Command& command);

}  // namespace cachecc
