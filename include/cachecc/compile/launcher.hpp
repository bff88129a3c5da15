#pragma once
#include "cachecc/compile/session.hpp"

namespace cachecc {

/// Runs the step behind the step prefix, on a node that shares our files. Throws unless it ran.
Outcome run_through_launcher(const Session& session, const Step& step, const Command& command);

}  // namespace cachecc
