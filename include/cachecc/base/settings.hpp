#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "cachecc/base/environment.hpp"

namespace cachecc {

/// Whether the fingerprint and the splice are used.
enum class Reuse : std::uint8_t {
  Auto,  ///< With proven toolkits, and where it pays.
  Off,
  Always,  ///< For testing a toolkit.
};

struct Settings {
  std::string dir;
  std::string log;
  std::uint64_t max_size = 20'000'000'000;  ///< 0 means no limit.
  bool shared = false;
  bool read_only = false;
  bool disabled = false;
  double verify = 0;  ///< The share of hits to check against nvcc.
  Words base_dirs;
  Reuse reuse = Reuse::Auto;
  std::optional<unsigned> jobs;  ///< 0 means one for each core.

  /// One sentence for each value that was not understood.
  Words problems;
};

struct SettingInfo {
  std::string_view variable;
  std::string_view meaning;
  /// Throws std::invalid_argument with what it expected.
  void (*apply)(Settings&, std::string_view);
};

std::span<const SettingInfo> known_settings();
Settings load_settings(const Environment& environment);

}  // namespace cachecc
