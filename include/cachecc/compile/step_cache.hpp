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
  Digest detail;  ///< The value of condition::kDetail.
};

struct StepResult {
  Outcome outcome;  ///< On a hit, as when it was stored: the time too.
  bool hit = false;
  Words conditions;  ///< See conditions.hpp.
  bool storable = true;
  bool reused = false;  ///< The key missed, but the fingerprint or the splice spared the tool.
  bool opaque = false;  ///< Paths in the outputs cannot be seen.
  double start = 0;     ///< Seconds after the first step's.
  double spent = 0;     ///< What it took this time.
};

/// Puts the stored outputs in place, if there are any.
std::optional<StepResult> find_result(const Session& session, const Action& action);

/// Failures are not stored.
void save_result(const Session& session, const Action& action, const StepResult& result);

/// The stored result, or else that of `produce`, which is then stored in the background: its
/// outputs must stay as they are.
StepResult run_cached(const Session& session, const Action& action,
                      const std::function<StepResult()>& produce);

}  // namespace cachecc
