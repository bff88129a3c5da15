#pragma once
#include "cachecc/compile/host_compiler.hpp"
#include "cachecc/compile/step_cache.hpp"

namespace cachecc {

/// Compiles what cudafe++ wrote, or takes the object from the store.
StepResult run_host_step(const Session& session, const Step& step, const HostCompiler& compiler);

}  // namespace cachecc
