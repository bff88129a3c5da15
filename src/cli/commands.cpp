#include "cachecc/cli/commands.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "cachecc/base/process.hpp"
#include "cachecc/base/version.hpp"
#include "cachecc/cli/stats.hpp"
#include "cachecc/cli/upkeep.hpp"

namespace cachecc {
namespace {

constexpr int kUsageError = 2;

std::string settings_help() {
  std::string text = "Settings:";
  for (const SettingInfo& setting : known_settings())
    text += fmt::format("\n  {:<28}{}", setting.variable, setting.meaning);
  return text;
}

}  // namespace

int run_command(const Words& words, const Settings& settings) {
  CLI::App app(
      "A compiler cache for nvcc. Put it in front of the compiler:\n\n"
      "  cachecc nvcc ARGS...\n"
      "  cmake -DCMAKE_CUDA_COMPILER_LAUNCHER=cachecc ...\n",
      "cachecc");
  app.set_version_flag("--version", std::string(version()));
  app.footer(settings_help());
  std::function<int()> chosen;
  const auto command = [&](const char* name, const char* description, std::function<int()> run) {
    return app.add_subcommand(name, description)
        ->footer("")
        ->callback([&chosen, run = std::move(run)] { chosen = run; });
  };

  bool json = false;
  command("stats", "Show what the cache has done", [&] {
    return show_stats(settings, json);
  })->add_flag("--json", json, "Print JSON");

  std::string size;
  std::string older_than;
  CLI::App* trim = command("trim", "Shrink the store to its limit, or further",
                           [&] { return trim_command(settings, size, older_than); });
  trim->add_option("--size", size, "What may remain, such as 5G");
  trim->add_option("--older-than", older_than,
                   "Remove what was last used before this, such as 30d");
  command("clear", "Empty the store, but keep the statistics",
          [&] { return clear_command(settings); });
  std::string output;
  command("forget", "Drop what made one file, so that it is compiled anew",
          [&] { return forget_command(settings, output); })
      ->add_option("OUTPUT", output, "An object or other output")
      ->required();
  command("check", "Find and drop damaged entries", [&] { return check_command(settings); });

  try {
    app.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  if (!chosen) {
    print({"", app.help()});
    return kUsageError;
  }
  for (const std::string& problem : settings.problems) print({"", "cachecc: " + problem + "\n"});
  try {
    if (settings.dir.empty())
      throw std::runtime_error("there is no store: set CACHECC_DIR or HOME");
    return chosen();
  } catch (const std::exception& error) {
    print({"", fmt::format("cachecc: {}\n", error.what())});
    return 1;
  }
}

}  // namespace cachecc
