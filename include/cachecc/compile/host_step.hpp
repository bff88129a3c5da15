#pragma once
#include "cachecc/compile/host_compiler.hpp"
#include "cachecc/compile/host_splice.hpp"

namespace cachecc {

/// The host code, compiled while ptxas was still at work.
struct HostHeadStart {
  std::string fatbin_frame;  ///< That of an empty fatbin, which must turn out to be the real one's.
  std::string headers;
  HostAssembly assembly;
};

bool can_splice(const Session& session, const Step& step, const HostCompiler& compiler);

/// Needs only cudafe++'s output and the stub, and a step that can be spliced.
std::optional<HostHeadStart> start_host_step(const Session& session, const Step& step,
                                             const HostCompiler& compiler);

/// Compiles what cudafe++ wrote, or takes the object from the store.
StepResult run_host_step(const Session& session, const Step& step, const HostCompiler& compiler,
                         const std::optional<HostHeadStart>& head_start);

}  // namespace cachecc
