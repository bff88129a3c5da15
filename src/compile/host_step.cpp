#include "cachecc/compile/host_step.hpp"

#include "cachecc/base/log.hpp"
#include "cachecc/base/path.hpp"
#include "cachecc/key/conditions.hpp"
#include "cachecc/key/step_key.hpp"
#include "cachecc/nvcc/host_compiler.hpp"
#include "cachecc/nvcc/line_markers.hpp"
#include "cachecc/nvcc/tools.hpp"
#include "cachecc/nvcc/unsupported.hpp"

namespace cachecc {
namespace {

/// The three generated files that the host compiler reads.
struct HostSources {
  std::string main;
  std::string stub;
  std::string fatbin_frame;  ///< All of the fatbin's C file but the bytes, which can be many.
};

HostSources read_sources(const Step& step) {
  HostSources sources{read_file(step.inputs[0]), read_file(step.inputs[1]), ""};
  read_lines(step.inputs[2], [&](std::string_view line) {
    if (!line.starts_with("\".quad ")) sources.fatbin_frame.append(line).append("\n");
  });
  return sources;
}

/// The text and the macros of the headers that the generated files include.
std::string preprocess_headers(const Session& session, const Step& step,
                               const HostSources& sources) {
  const std::string path = session.spare_path(step, ".headers.cpp");
  const std::string directives = directives_of(sources.main, step.inputs) +
                                 directives_of(sources.stub, step.inputs) +
                                 directives_of(sources.fatbin_frame, step.inputs);
  write_file(path, directives);
  const Outcome outcome = ask_host_compiler(session, host_flags(step), {"-w", "-E", "-dD", path});
  if (!outcome.ok())
    throw Unsupported(Reason::UnknownPlan,
                      "cannot preprocess the stub of " + describe_argv(step.argv));
  session.recorder.note([text = outcome.said.out, directives](Recorder::Notes& notes) {
    notes.includes.add_output(text, "", directives);
  });
  return replace_all(outcome.said.out, path, "headers");
}

bool records_directory(const HostCompiler& compiler) {
  return std::any_of(compiler.arguments.begin(), compiler.arguments.end(),
                     [](std::string_view word) {
                       return word.starts_with("-g") || word.starts_with("-flto") ||
                              word.starts_with("-debug-info-kind");
                     });
}

/// All but the generated files.
Key key_of_tool(const Session& session, const Step& step, const HostCompiler& compiler,
                const NamedFiles& named, const std::string& headers) {
  const Surroundings& surroundings = session.surroundings;
  const PathMap& paths = surroundings.paths;
  Key key("host");
  for (const std::string& program : compiler.programs)
    key.add("tool", session.tools.of_tool(program));
  const Words flags = host_flags(step);
  key.add("flags", paths.hide(Words(flags.begin() + 1, flags.end())));
  key.add("resolved flags", paths.hide(compiler.arguments));
  key.add_variables(variables_read_by(StepKind::Host), surroundings.environment);
  named.add_to(key, paths);
  key.add("headers", paths.hide_in_markers(headers));
  key.add("name", base_name(step.inputs[0]));
  if (records_directory(compiler)) surroundings.add_directory_to(key);
  return key;
}

/// Side outputs are named after the object, so this finds those of flags that we do not know.
void check_for_side_outputs(const Session& session, const Step& step) {
  const std::string directory(dir_name(step.outputs[0]));
  for (const std::string& name : list_directory(directory)) {
    const std::string path = join_path(directory, name);
    const auto owns = [&](const Step& other) {
      return has(other.outputs, path) || has(other.scratch, path);
    };
    const bool alone = directory != session.workspace;
    if (path != step.outputs[0] && (alone || stem(name) == stem(step.outputs[0])) &&
        std::none_of(session.plan.steps.begin(), session.plan.steps.end(), owns))
      throw Unsupported(Reason::SideOutput, concat({name, " from ", describe_argv(step.argv)}));
  }
}

/// gcc quotes the line of a warning from the original file, comments and all.
Words quoted_files(const HostSources& sources, const Diagnostics& said, const PathMap& paths) {
  Words conditions;
  if (said.empty()) return conditions;
  for (const std::string& file : files_named(sources.main))
    if (contains(said.err, file))
      conditions.push_back(concat({condition::kTextOf, paths.hide(file)}));
  return conditions;
}

}  // namespace

StepResult run_host_step(const Session& session, const Step& step, const HostCompiler& compiler) {
  const PathMap& paths = session.surroundings.paths;
  const NamedFiles named(step);
  const HostSources sources = read_sources(step);
  const auto compile = [&] {
    write_file(step.outputs[0], "old");  // to see whether a failure removes an old object
    Words argv = step.argv;
    // Debug information then names the generated files as under --keep.
    argv.push_back(concat({"-fdebug-prefix-map=", session.workspace, "/="}));
    StepResult result{run(session.command(argv))};
    if (!result.outcome.ok()) return result;
    check_for_side_outputs(session, step);
    result.conditions = quoted_files(sources, result.outcome.said, paths);
    result.storable = named.unchanged();
    return result;
  };
  if (makes_assembler_read_files(sources.main)) {
    StepResult result = compile();
    result.storable = false;
    return result;
  }

  const std::string headers = preprocess_headers(session, step, sources);
  Key key = key_of_tool(session, step, compiler, named, headers);
  key.add("source", paths.hide_in_markers(sources.main));
  key.add("stub", paths.hide_in_markers(sources.stub));
  key.add("fatbin", digest_of_file(step.inputs[2]));
  return run_cached(session, {key, step.outputs, paths}, [&] {
    StepResult result = compile();
    // The compiler read the headers again, and must have found what is in the key.
    for (const std::string& header : files_included(headers))
      result.storable = result.storable && settled_before(stamp_of(header), session.started);
    return result;
  });
}

}  // namespace cachecc
