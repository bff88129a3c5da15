#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cachecc/key/work_summary.hpp"
#include "cachecc/store/store.hpp"

namespace cachecc {

/// How a call ended. These numbers are stored.
enum class Verdict : std::uint8_t { Hit, Partial, Miss, Failed, PassedThrough };

/// The name under which it is counted.
std::string_view name_of(Verdict verdict);

/// One call, as the journal remembers it.
struct Event {
  std::int64_t time = 0;  ///< When it began: nanoseconds since 1970.
  double seconds = 0;
  Verdict verdict = Verdict::PassedThrough;
  std::string directory;
  Words outputs;       ///< As the command names them; the main one first.
  std::string reason;  ///< For passing through: see name_of(Reason).
  std::string detail;  ///< Of that, or of why the call left no whole-compile record.
  std::string crash;   ///< The directory with a reproducer.
  WorkSummary work;
  Counts counts;  ///< Only in a build log.

  /// The main output; empty if there is none.
  std::string path() const;
  bool operator==(const Event&) const = default;
};

std::string encode(const Event& event);
std::optional<Event> decode_event(std::string_view bytes);

/// Adds the event to the journal and the build log, and flushes the counters. Never throws.
void publish(Event event, const Settings& settings, Store& store);

/// Oldest first: those of the build log if one is set, and otherwise the journal's.
std::vector<Event> read_events(const Settings& settings);

}  // namespace cachecc
