#include "cachecc/compile/launcher.hpp"

#include <stdexcept>
#include <utility>

#include "cachecc/base/atomic_file.hpp"
#include "cachecc/base/path.hpp"
#include "cachecc/nvcc/words.hpp"

namespace cachecc {
namespace {

/// A launcher may start in another directory, drop variables, split words anew, and add messages
/// of its own. So all that it is given is the name of this script.
std::string launcher_script(const Session& session, const Step& step, const Command& command,
                            const std::string& folder) {
  const Surroundings& here = session.surroundings;
  std::string script = concat(
      {"cd ",
       shell_quote(command.directory.empty() ? here.environment.get("PWD") : command.directory),
       " || exit\n"});
  // Line tables hold the sources' dates, and the tools say nothing if they are missing.
  script += concat({"ls -d ", shell_quote(join_path(here.directory, source_of(session.plan, step))),
                    " > /dev/null || exit\n"});
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "TMPDIR"})
    script += concat({"export ", name, "=", shell_quote(command.environment.get(name)), "\n"});
  for (const std::string& word : command.argv) script += shell_quote(word) + " ";
  const auto file = [&](const char* name) { return shell_quote(join_path(folder, name)); };
  return script +
         concat({"> ", file("out"), " 2> ", file("err"), "\necho $? > ", file("status"), "\n"});
}

}  // namespace

Outcome run_through_launcher(const Session& session, const Step& step, const Command& command) {
  const Environment& environment = session.call.surroundings.environment;
  Words argv = split_shell_words(session.call.settings.step_prefix, environment).value_or(Words());
  if (argv.empty())
    throw std::runtime_error(
        "the step prefix must be a command without a shell's special characters");
  const std::string name = std::exchange(argv[0], find_program(argv[0], environment.get("PATH")));
  if (argv[0].empty()) throw std::runtime_error("the step prefix names no program: " + name);

  const std::string folder = join_path(session.workspace, unique_name());
  const std::string script = join_path(folder, concat({base_name(command.argv[0]), ".sh"}));
  make_directories(folder, 0700);
  write_file(script, launcher_script(session, step, command, folder));
  append(argv, {"/bin/sh", script});
  const Fd nothing = try_open("/dev/null");  // srun would take the build's input
  const Outcome launched =
      run({.argv = argv, .environment = environment, .input = nothing.get(), .only_waits = true});

  // Listing a directory makes NFS look at it anew.
  for (const std::string& output : step.outputs) list_directory(std::string(dir_name(output)));
  if (!has(list_directory(folder), "status"))
    throw std::runtime_error(concat({name, " did not run it (do the nodes see ", session.workspace,
                                     "?): ", trim(launched.said.err.substr(0, 500))}));
  Outcome outcome{
      .status = read_file(join_path(folder, "status")) == "0\n" ? 0 : 1,
      .said = {read_file(join_path(folder, "out")), read_file(join_path(folder, "err"))},
      .seconds = launched.seconds};
  for (const std::string& output : step.outputs)
    if (outcome.ok() && !is_file(output))
      throw std::runtime_error("its output is not to be seen here");
  return outcome;
}

}  // namespace cachecc
