#include "cachecc/compile/device_steps.hpp"

#include "cachecc/key/conditions.hpp"
#include "cachecc/key/step_key.hpp"
#include "cachecc/nvcc/line_markers.hpp"
#include "cachecc/nvcc/module_id.hpp"
#include "cachecc/nvcc/tools.hpp"
#include "cachecc/nvcc/words.hpp"

namespace cachecc {
namespace {

std::string module_id_file(const Step& step) {
  return std::string(value_after(step.argv, "--module_id_file_name"));
}

/// Gives the outputs of a step that chose `old_id` the id `new_id`, without running it if possible.
Outcome replace_module_id(const Session& session, const Step& step, Outcome outcome,
                          const std::string& old_id, const std::string& new_id) {
  write_file(module_id_file(step), new_id);
  const bool printed = contains(outcome.said.out + outcome.said.err, old_id);
  if (step.kind == StepKind::Cudafe && !printed) {
    if (const auto text = with_module_id(read_file(step.outputs[0]), old_id, new_id)) {
      write_file(step.outputs[0], *text);
      return outcome;
    }
  }
  const bool writes_text = !has(step.argv, "-lto") && !has(step.argv, "-olto") &&
                           !has(step.argv, "--emit-optix-ir") && !has(step.argv, "-g");
  if (step.kind == StepKind::Cicc && writes_text && !printed &&
      !contains(read_file(step.outputs[0]), old_id))
    return outcome;  // only the stub can hold it, and without cudafe++ nothing reads the stub
  Words argv = step.argv;
  std::erase(argv, "--gen_module_id_file");
  return run(session.command(argv));
}

void stabilise_module_id(const Session& session, const Step& step, const Digest& seed,
                         StepResult& result) {
  const std::string_view source = value_after(step.argv, "--orig_src_file_name");
  const std::string id =
      has(step.outputs, module_id_file(step))
          ? read_file(module_id_file(step))
          : std::string(find_volatile_module_id(read_file(step.outputs[0]), source));
  if (!is_volatile_module_id(id, source)) return;
  result.outcome = replace_module_id(session, step, result.outcome, id, stable_module_id(id, seed));
  result.conditions.emplace_back(condition::kSeed);
}

/// The source files that the tool opened by itself, behind its input's back.
void add_source_conditions(const Step& step, const PathMap& paths, Words& conditions) {
  if (step.kind == StepKind::Cicc && has(step.argv, "-show-src"))
    for (const std::string& file : files_named(read_file(step.inputs[0])))
      conditions.push_back(concat({condition::kTextOf, paths.hide(file)}));
  if (step.kind == StepKind::Ptxas)
    read_lines(step.inputs[0], [&](std::string_view line) {
      if (const auto file = file_in_ptx_line(line))
        conditions.push_back(concat({condition::kMtimeOf, paths.hide(*file)}));
    });
}

}  // namespace

StepResult run_device_step(const Session& session, const Step& step) {
  const Surroundings& surroundings = session.surroundings;
  const Command command = session.command(step.argv);
  const NamedFiles named(step);
  const Digest tool = session.tools.of_tool(command.argv[0]);
  Action action{device_step_key(step, tool, named, surroundings), step.outputs,
                paths_of(step, surroundings.paths)};
  if (step.makes_module_id())
    action.seed = module_id_seed(session.plan, step, session.outputs, surroundings);

  return run_cached(session, action, [&] {
    StepResult result{run(command)};
    if (!result.outcome.ok()) return result;
    if (step.makes_module_id()) stabilise_module_id(session, step, action.seed, result);
    add_source_conditions(step, surroundings.paths, result.conditions);
    result.storable = named.unchanged();
    return result;
  });
}

}  // namespace cachecc
