#pragma once
#include <string>

#include "cachecc/compile/session.hpp"
#include "cachecc/compile/temporary_root.hpp"

namespace cachecc {

/// The path of `program`, if it is nvcc: so named, or a copy of it beside its profile. No other
/// program may be handed `--dryrun`. For a script that only forwards to nvcc, it is nvcc's own
/// path. Throws Unsupported.
std::string locate_nvcc(const std::string& program, const Environment& environment,
                        ToolDigests& tools);

/// Reads the options files, and checks what can be checked without starting nvcc.
Call make_call(const Settings& settings, std::string nvcc, const Words& arguments,
               const Environment& environment);

/// The call as nvcc takes it without `-t`, after some `options` of ours.
Command nvcc_command(const Call& call, const Words& options);
/// That command's stderr, without the warning that overriding `-t` may have caused.
std::string without_own_warning(const Call& call, std::string warnings);

/// Asks nvcc, and checks that no step has a flag that rules caching out.
Plan obtain_plan(const Call& call, const std::string& workspace);

inline std::string temporary_root(const Call& call) {
  return temporary_root(call.settings, call.surroundings.environment);
}

}  // namespace cachecc
