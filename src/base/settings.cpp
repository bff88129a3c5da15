#include "cachecc/base/settings.hpp"

#include <array>
#include <stdexcept>

#include "cachecc/base/path.hpp"
#include "cachecc/base/units.hpp"

namespace cachecc {
namespace {

using Text = std::string_view;

unsigned parse_jobs(Text value) {
  if (value == "auto") return 0;
  const auto jobs = parse_number(value);
  if (!jobs || *jobs == 0 || *jobs > 100'000)
    throw std::invalid_argument("a number from 1 on, or auto");
  return static_cast<unsigned>(*jobs);
}

/// For switches that guard something: they stay on if the value is not understood.
void set_guard(bool& guard, Text value) {
  guard = true;
  guard = parse_switch(value);
}

Reuse parse_reuse(Text value) {
  if (value == "auto") return Reuse::Auto;
  if (value == "always") return Reuse::Always;
  if (is_one_of(lower_case(value), {"off", "0", "false", "no"})) return Reuse::Off;
  throw std::invalid_argument("auto, off or always");
}

Words parse_roots(Text value) {
  Words roots;
  for (std::string root : split(value, ':')) {
    if (root.empty()) continue;
    while (root.ends_with('/')) root.pop_back();
    if (!root.starts_with('/') || root.find_first_of("\"\\=\n") != std::string::npos)
      throw std::invalid_argument(
          "absolute paths other than /, without \", \\ or =, separated by :");
    roots.push_back(root);
  }
  return roots;
}

constexpr std::array kSettings{
    SettingInfo{"CACHECC_BASE_DIRS", "roots whose location must not matter, separated by :",
                [](Settings& s, Text value) { s.base_dirs = parse_roots(value); }},
    SettingInfo{"CACHECC_REUSE", "the device fingerprint and the host splice: auto, off or always",
                [](Settings& s, Text value) { s.reuse = parse_reuse(value); }},
    SettingInfo{"CACHECC_JOBS", "steps of one compile to run at once: a number, or auto",
                [](Settings& s, Text value) { s.jobs = parse_jobs(value); }},
    SettingInfo{"CACHECC_DIR", "where the store is (default: ~/.cache/cachecc)",
                [](Settings& s, Text value) { s.dir = value; }},
    SettingInfo{"CACHECC_MAX_SIZE", "the store's limit (default: 20G; 0 for none)",
                [](Settings& s, Text value) { s.max_size = parse_size(value); }},
    SettingInfo{"CACHECC_SHARED", "1: the store belongs to its directory's group",
                [](Settings& s, Text value) { s.shared = parse_switch(value); }},
    SettingInfo{"CACHECC_READ_ONLY", "1: use the store, but change nothing in it",
                [](Settings& s, Text value) { set_guard(s.read_only, value); }},
    SettingInfo{"CACHECC_DISABLE", "1: just run the compiler",
                [](Settings& s, Text value) { set_guard(s.disabled, value); }},
    SettingInfo{"CACHECC_VERIFY", "the share of hits to check against nvcc, such as 1 or 0.01",
                [](Settings& s, Text value) { s.verify = parse_fraction(value); }},
    SettingInfo{"CACHECC_LOG", "a file that gets a line for every step",
                [](Settings& s, Text value) { s.log = value; }},
};

std::string default_directory(const Environment& environment) {
  if (const Text cache = environment.get("XDG_CACHE_HOME"); cache.starts_with('/'))
    return join_path(cache, "cachecc");
  const Text home = environment.get("HOME");
  return home.empty() ? "" : join_path(home, ".cache/cachecc");
}

}  // namespace

std::span<const SettingInfo> known_settings() { return kSettings; }

Settings load_settings(const Environment& environment) {
  Settings settings;
  settings.dir = default_directory(environment);
  for (const SettingInfo& setting : kSettings) {
    const Text value = environment.get(setting.variable);
    try {
      if (!value.empty()) setting.apply(settings, value);
    } catch (const std::invalid_argument& expected) {
      settings.problems.push_back(
          concat({setting.variable, " is '", value, "', but should be ", expected.what()}));
    }
  }
  return settings;
}

}  // namespace cachecc
