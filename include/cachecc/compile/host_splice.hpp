#pragma once
#include <functional>
#include <optional>

#include "cachecc/compile/host_sources.hpp"

namespace cachecc {

/// Makes the object from assembly that does not depend on the device code, and so can be reused
/// after a kernel changed. `key` has all but the generated files; `is_current` is asked, after the
/// compiler ran, whether it saw what that key says. Nothing if the result might not be nvcc's.
std::optional<StepResult> splice_host_object(const Session& session, const Step& step,
                                             const HostSources& sources, Key key,
                                             const std::function<bool()>& is_current);

}  // namespace cachecc
