#pragma once
#include <functional>
#include <optional>

#include "cachecc/compile/session.hpp"
#include "cachecc/key/key.hpp"

namespace cachecc {

/// Work whose result can be stored.
struct Action {
  Key key;
  Words outputs;
  PathMap paths;
  Digest seed;  ///< Of the module id, for a step that makes one.
};

struct StepResult {
  Outcome outcome;  ///< On a hit, as when it was stored: the time too.
  bool hit = false;
  Words conditions;  ///< See conditions.hpp.
  bool storable = true;
};

/// Puts the stored outputs in place, if there are any.
std::optional<StepResult> find_result(const Session& session, const Action& action);

/// Stores the outputs in the background, so they must stay as they are. Failures are not stored.
void save_result(const Session& session, const Action& action, const StepResult& result);

/// The stored result, or else that of `produce`, which is then stored.
StepResult run_cached(const Session& session, const Action& action,
                      const std::function<StepResult()>& produce);

}  // namespace cachecc
