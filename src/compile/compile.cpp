#include "cachecc/compile/compile.hpp"

#include <cmath>

#include "cachecc/base/at_exit.hpp"
#include "cachecc/base/log.hpp"
#include "cachecc/base/temporary_directory.hpp"
#include "cachecc/compile/outputs.hpp"
#include "cachecc/compile/planner.hpp"
#include "cachecc/compile/recording.hpp"
#include "cachecc/compile/whole_compile.hpp"
#include "cachecc/nvcc/unsupported.hpp"

namespace cachecc {
namespace {

constexpr std::uint64_t kMaxLogSize = 128 << 10;

void count_saved(Store& store, double seconds) {
  store.count("microseconds_saved", std::llround(seconds * 1e6));
}

void count_steps(Store& store, const Plan& plan, const StepResults& results, bool succeeded) {
  int hits = 0;
  int misses = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i] || !is_cacheable(plan.steps[i].kind)) continue;
    const bool hit = results[i]->hit || results[i]->reused;
    if (results[i]->reused) store.count(concat({"reused.", name_of(plan.steps[i].kind)}));
    store.count(concat({"steps.", counter_of(plan.steps[i]), hit ? ".hit" : ".miss"}));
    if (hit) count_saved(store, results[i]->outcome.seconds);
    ++(hit ? hits : misses);
  }
  if (!succeeded)
    store.count("calls.failed");
  else
    store.count(misses == 0 ? "calls.hit" : hits == 0 ? "calls.miss" : "calls.partial");
}

std::optional<Outcome> compile_from_record(const Call& call, Store& store) {
  const auto record = serve_whole_compile(call, store);
  if (!record) return std::nullopt;
  store.count("calls.hit");
  store.count("calls.instant");
  for (const std::string& step : record->steps) store.count(concat({"steps.", step, ".hit"}));
  count_saved(store, record->result.seconds);
  return Outcome{.said = call.surroundings.paths.reveal(record->result.said)};
}

Outcome compile_by_steps(const Call& call, Store& store, ToolDigests& tools) {
  if (!store.prepare()) throw Unsupported(Reason::StoreUnusable, store.layout().root());
  keep_freed_memory();
  const TemporaryDirectory workspace(temporary_root(call.surroundings));
  const std::int64_t planned = file_clock_now();
  Plan plan = obtain_plan(call, workspace.path());
  const Words products = products_of(plan, workspace.path());
  const std::vector<StagedOutput> outputs = stage_outputs(plan, workspace.path());

  Surroundings surroundings = call.surroundings;
  for (const std::string& entry : plan.variables.entries()) {
    const std::size_t equals = entry.find('=');
    surroundings.environment.set(entry.substr(0, equals), entry.substr(equals + 1));
  }
  surroundings.environment.set("TMPDIR", workspace.path());
  surroundings.paths.add(workspace.path(), "workspace");

  Background background;
  const std::int64_t started = file_clock_now();
  Recorder recorder(background, started);
  const Session session{
      call,  plan,  products,   workspace.path(), std::move(surroundings), planned, started,
      store, tools, background, recorder};
  const AtExit finish_jobs([&] { background.wait(); });

  const StepResults results = run_plan(session);
  for (const StagedOutput& output : outputs) {
    if (!results[output.step]) continue;
    if (results[output.step]->outcome.ok())
      deliver(output);
    else if (plan.steps[output.step].kind == StepKind::Host)
      mirror_removal(output);
  }
  Outcome outcome = sum_up(session, results);
  count_steps(store, plan, results, outcome.ok());
  if (outcome.ok()) record_result(session, outputs, outcome);
  return outcome;
}

void count_pass_through(Store& store, Reason reason, std::string_view detail) {
  store.prepare();
  store.count("calls.passthrough");
  store.count(concat({"passthrough.", name_of(reason)}));
  log_notice(concat({"passed through (", name_of(reason), "): ", detail}));
}

}  // namespace

int compile(const Words& argv, const Settings& settings, const Environment& environment) {
  Store store(settings);
  if (!settings.log.empty())
    configure_log({.path = settings.log, .detailed = true});
  else if (!settings.dir.empty())
    configure_log({.path = store.layout().file("log"), .max_size = kMaxLogSize});
  for (const std::string& problem : settings.problems) log_notice(problem);

  std::optional<Outcome> outcome;
  try {
    ToolDigests tools(store);
    const Call call = make_call(settings, locate_nvcc(argv.at(0), environment, tools),
                                Words(argv.begin() + 1, argv.end()), environment);
    outcome = compile_from_record(call, store);
    if (!outcome) outcome = compile_by_steps(call, store, tools);
    print(outcome->said);
  } catch (const Unsupported& unsupported) {
    count_pass_through(store, unsupported.reason(), unsupported.what());
  } catch (const std::exception& error) {
    count_pass_through(store, Reason::SystemError, error.what());
  }
  store.flush_counters();
  return outcome ? outcome->status : replace_process(argv);
}

}  // namespace cachecc
