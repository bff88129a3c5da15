#include "cachecc/cli/commands.hpp"
#include "cachecc/compile/compile.hpp"

namespace cachecc {

int run_cachecc(const Words& words, const Environment& environment) {
  const Settings settings = load_settings(environment);
  // Decided without the option parser, which a compile should not have to set up.
  if (words.empty() || words[0].starts_with('-') ||
      is_one_of(words[0], {"stats", "trim", "clear", "forget", "check"}))
    return run_command(words, settings);
  return compile(words, settings, environment);
}

}  // namespace cachecc
