#pragma once
#include <string>

#include "cachecc/base/settings.hpp"

// The commands that remove things from the store.
namespace cachecc {

/// Empty texts stand for the size limit, and for any age.
int trim_command(const Settings& settings, const std::string& size, const std::string& older_than);
int clear_command(const Settings& settings);
int forget_command(const Settings& settings, const std::string& output);
int check_command(const Settings& settings);

}  // namespace cachecc
