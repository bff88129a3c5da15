#pragma once
#include <string>

#include "cachecc/compile/session.hpp"

namespace cachecc {

// A cicc or ptxas step as an action of a Remote Execution service.

/// What the step depends on besides the files that can be sent; empty if nothing.
std::string why_not_hermetic(const Session& session, const Step& step);

/// After a success, the outputs are in place, and no sign of the worker's paths is left in them.
/// Throws if the service gives no result.
Outcome run_on_executor(const Session& session, const Step& step, const Command& command);

}  // namespace cachecc
