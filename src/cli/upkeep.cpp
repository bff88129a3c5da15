#include "cachecc/cli/upkeep.hpp"

#include <unistd.h>

#include <stdexcept>

#include "cachecc/base/file_system.hpp"
#include "cachecc/base/process.hpp"
#include "cachecc/base/temporary_directory.hpp"
#include "cachecc/base/units.hpp"
#include "cachecc/store/check.hpp"
#include "cachecc/store/origins.hpp"

namespace cachecc {
namespace {

std::string entries_text(std::int64_t count) {
  return std::to_string(count) + (count == 1 ? " entry" : " entries");
}

std::string removal_text(const Removal& removal) {
  return concat({"Removed ", entries_text(removal.entries), ", ", format_size(removal.bytes), "."});
}

void require_writable(const Settings& settings) {
  if (!settings.problems.empty())
    throw std::runtime_error("nothing is removed while a setting is wrong");
  if (settings.read_only)
    throw std::runtime_error("the store is read-only: CACHECC_READ_ONLY is set");
  const Layout layout(settings.dir);
  for (int shard = 0; shard < Layout::kShards; ++shard)  // some may be another user's, after sudo
    for (const std::string& path : {layout.root(), layout.shard(shard)})
      if (::access(path.c_str(), R_OK | W_OK | X_OK) != 0 && errno != ENOENT)
        throw_errno("change", path);
}

template <class Parse>
auto parse_option(const char* name, const std::string& value, Parse parse) {
  try {
    return parse(value);
  } catch (const std::invalid_argument& expected) {
    throw std::runtime_error(concat({name, " is '", value, "', but should be ", expected.what()}));
  }
}

void trim_and_report(const Settings& settings, std::int64_t size, std::optional<double> max_idle) {
  require_writable(settings);
  const Layout layout(settings.dir);
  const Trimmed trimmed = trim_store(layout, size, max_idle);
  sweep_locks(layout);
  const std::string temporary(Environment::current().get("TMPDIR"));
  sweep_temporary_directories(temporary.empty() ? "/tmp" : temporary);
  print({concat({removal_text(trimmed.removed), " The store holds ", format_size(trimmed.remaining),
                 ".\n"}),
         ""});
}

}  // namespace

int trim_command(const Settings& settings, const std::string& size, const std::string& older_than) {
  std::optional<double> max_idle;
  if (!older_than.empty()) max_idle = parse_option("--older-than", older_than, parse_duration);
  Settings wanted = settings;
  if (!size.empty())
    wanted.max_size = std::max<std::uint64_t>(parse_option("--size", size, parse_size), 1);
  trim_and_report(settings, Store(wanted).room(), max_idle);
  return 0;
}

int clear_command(const Settings& settings) {
  trim_and_report(settings, 0, std::nullopt);
  for (const char* log : {"log", "log.old"}) ::unlink(Layout(settings.dir).file(log).c_str());
  return 0;
}

int forget_command(const Settings& settings, const std::string& output) {
  require_writable(settings);
  Store store(settings);
  const auto removal = forget_origin(store, output);
  if (!removal) throw std::runtime_error("the store holds nothing that made " + output);
  print({removal_text(*removal) + "\n", ""});
  return 0;
}

int check_command(const Settings& settings) {
  require_writable(settings);
  const CheckResult result = check_store(Layout(settings.dir));
  print({concat({"Checked ", entries_text(result.entries), ": ", std::to_string(result.damaged),
                 " damaged.", result.damaged > 0 ? " " + removal_text(result.removed) : "", "\n"}),
         ""});
  return result.removed.entries < result.damaged ? 1 : 0;
}

}  // namespace cachecc
