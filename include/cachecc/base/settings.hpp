#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "cachecc/base/environment.hpp"

namespace cachecc {

struct Settings {
  std::string dir;
  std::string log;
  std::optional<unsigned> jobs;  ///< 0 means one for each core.

  /// One sentence for each value that was not understood, and so left at its default.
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
