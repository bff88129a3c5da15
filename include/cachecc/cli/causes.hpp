#pragma once
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cachecc/compile/event.hpp"

namespace cachecc {

/// One reason why a call was not a hit.
struct Cause {
  std::string what;
  std::string advice;
  bool operator==(const Cause&) const = default;
};

/// Finds out why calls missed, by comparing each with an earlier one.
class CauseFinder {
 public:
  CauseFinder(const std::vector<Event>& events, Store& store) : events_(events), store_(store) {}
  /// Empty for a hit.
  std::vector<Cause> causes_of(std::size_t event) const;

 private:
  const Event* latest_before(std::size_t event,
                             const std::function<bool(const Event&)>& wanted) const;
  std::optional<std::string> inputs_of(const Event& event) const;
  std::vector<Cause> causes_of_first_compile(std::size_t event) const;

  const std::vector<Event>& events_;
  Store& store_;
};

/// The last call that wrote the file, however its path is spelled. Throws if there is none.
std::size_t last_event_for(const std::vector<Event>& events, const std::string& output);

}  // namespace cachecc
