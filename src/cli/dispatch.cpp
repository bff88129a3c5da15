#include <array>
#include <stdexcept>

#include "cachecc/base/file_system.hpp"
#include "cachecc/base/process.hpp"
#include "cachecc/base/spelling.hpp"
#include "cachecc/cli/commands.hpp"
#include "cachecc/cli/shim.hpp"
#include "cachecc/compile/compile.hpp"

namespace cachecc {
namespace {

constexpr auto kCommands = std::to_array<std::string_view>(
    {"stats", "explain", "report", "plan", "doctor", "config", "shim", "repro", "trim", "clear",
     "forget", "check", "flush", "help", "complete"});

/// Throws for a word that is no program, but nearly a command.
void check_spelling(const std::string& word, const Environment& environment) {
  for (const std::string_view command : kCommands)
    if (word.size() > 3 && !word.starts_with("nvcc") && !contains(word, "/") &&
        typing_errors(word, command) <= 2 && find_program(word, environment.get("PATH")).empty())
      throw std::runtime_error(concat({"there is no command '", word, "': did you mean '",
                                       nearest(word, {kCommands.begin(), kCommands.end()}), "'?"}));
}

}  // namespace

int run_cachecc(Words words, Environment environment) {
  // Decided without the option parser, which a compile should not have to set up.
  if (words.empty() || words[0].starts_with('-') || has(kCommands, words[0]))
    return run_command(words, load_settings(environment));
  SettingsText shim;
  try {
    check_spelling(words[0], environment);
    shim = unwrap_shim(words, environment);
  } catch (const std::exception& error) {
    print({"", concat({"cachecc: ", error.what(), "\n"})});
    return 127;
  }
  return compile(words, load_settings(environment, shim), environment);
}

}  // namespace cachecc
