#pragma once
#include <functional>
#include <optional>

#include "cachecc/compile/host_sources.hpp"

// Makes the object from assembly that does not depend on the device code, and so can be reused
// after a kernel changed. Both functions give nothing if the result might not be nvcc's.
namespace cachecc {

struct HostAssembly {
  StepResult result;
  std::string directory;
};

/// Works in `directory`, which is new. `key` has all but the generated files; `is_current` is
/// asked, after the compiler ran, whether it saw what that key says.
std::optional<HostAssembly> make_host_assembly(const Session& session, const Step& step,
                                               const HostSources& sources,
                                               const std::string& directory, Key key,
                                               const std::function<bool()>& is_current);

std::optional<StepResult> assemble_host_object(const Session& session, const Step& step,
                                               const HostAssembly& assembly);

}  // namespace cachecc
