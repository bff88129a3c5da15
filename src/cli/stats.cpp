#include "cachecc/cli/stats.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "cachecc/base/process.hpp"
#include "cachecc/base/units.hpp"
#include "cachecc/nvcc/step.hpp"
#include "cachecc/nvcc/unsupported.hpp"
#include "cachecc/store/counters.hpp"
#include "cachecc/store/eviction.hpp"

namespace cachecc {
namespace {

using Json = nlohmann::ordered_json;

std::int64_t sum_of(const Counts& counts, std::string_view prefix, std::string_view suffix) {
  std::int64_t sum = 0;
  for (const auto& [name, count] : counts)
    if (name.starts_with(prefix) && name.ends_with(suffix)) sum += count;
  return sum;
}

/// The one list of what is shown. These names are a public interface: add, but never rename.
Json statistics(const Settings& settings) {
  const Layout layout(settings.dir);
  const Counts counts =
      settings.read_only ? CounterFile(layout).peek() : CounterFile(layout).read();
  Json stats;
  for (const std::string name : {"hit", "partial", "miss", "passthrough", "failed"})
    stats["calls"][name] = count_of(counts, "calls." + name);
  for (const StepKind kind :
       {StepKind::Cudafe, StepKind::Cicc, StepKind::Ptxas, StepKind::Fatbinary, StepKind::Host})
    for (const char* result : {"hit", "miss"})
      stats["steps"][std::string(name_of(kind))][result] =
          sum_of(counts, concat({"steps.", name_of(kind), "."}), concat({".", result}));
  stats["instant_hits"] = count_of(counts, "calls.instant");
  stats["reuse"] = {{"probes", count_of(counts, "probes")},
                    {"fingerprint_hits", count_of(counts, "reused.cicc")},
                    {"splice_hits", count_of(counts, "reused.host")}};
  stats["seconds_saved"] = static_cast<double>(count_of(counts, "microseconds_saved")) / 1e6;
  stats["store"] = {{"directory", settings.dir},
                    {"bytes", store_size(layout)},
                    {"max_bytes", settings.max_size},
                    {"evicted", count_of(counts, "store.evicted")},
                    {"damaged", count_of(counts, "store.damaged")},
                    {"write_errors", count_of(counts, "store.write_errors")}};
  stats["verify"] = {{"checked", count_of(counts, "verify.checked")},
                     {"mismatches", count_of(counts, "verify.mismatches")}};
  stats["passthrough_reasons"] = Json::object();
  for (const auto& [name, count] : counts)
    if (std::string_view reason = name; take(reason, "passthrough."))
      stats["passthrough_reasons"][std::string(reason)] = count;
  return stats;
}

std::string as_text(const Json& stats) {
  std::string text = "Calls\n";
  for (const auto& call : stats["calls"].items())
    text += fmt::format("  {:<12}{:>8}\n", call.key(), call.value().get<std::int64_t>());
  text += fmt::format("\n{:<14}{:>8}{:>8}{:>10}\n", "Steps", "hit", "miss", "hit rate");
  for (const auto& step : stats["steps"].items()) {
    const std::int64_t hit = step.value()["hit"];
    const std::int64_t miss = step.value()["miss"];
    text += fmt::format("  {:<12}{:>8}{:>8}{:>10}\n", step.key(), hit, miss,
                        hit + miss > 0 ? fmt::format("{}%", 100 * hit / (hit + miss)) : "-");
  }
  if (!stats["passthrough_reasons"].empty()) text += "\nPassed through\n";
  for (const auto& reason : stats["passthrough_reasons"].items())
    text += fmt::format("  {:>6}  {}\n", reason.value().get<std::int64_t>(),
                        explain_reason(reason.key()));
  text += fmt::format("\nTime saved    {}\n", format_duration(stats["seconds_saved"]));
  if (const Json& verify = stats["verify"]; verify["checked"] != 0)
    text += fmt::format("Verified      {}, with {} mismatches\n", verify["checked"].dump(),
                        verify["mismatches"].dump());
  const Json& store = stats["store"];
  return text + fmt::format("Store         {}{} in {}\n", format_size(store["bytes"]),
                            store["max_bytes"] == 0 ? "" : " of " + format_size(store["max_bytes"]),
                            store["directory"].get<std::string>());
}

}  // namespace

int show_stats(const Settings& settings, bool json) {
  const Json stats = statistics(settings);
  print({json ? stats.dump(2, ' ', false, Json::error_handler_t::replace) + "\n" : as_text(stats),
         ""});
  return 0;
}

}  // namespace cachecc
