#include "cachecc/compile/compile.hpp"

#include "cachecc/base/cancel.hpp"
#include "cachecc/compile/planner.hpp"
#include "cachecc/compile/verify.hpp"
#include "cachecc/nvcc/unsupported.hpp"

namespace cachecc {
namespace {

Outcome serve(const Words& argv, const Settings& settings, const Environment& environment,
              Store& store) {
  if (settings.dir.empty())
    throw Unsupported(Reason::StoreUnusable, "neither CACHECC_DIR nor HOME is set");
  ToolDigests tools(store);
  const Call call = make_call(settings, locate_nvcc(argv.at(0), environment, tools),
                              Words(argv.begin() + 1, argv.end()), environment);
  auto served = serve_from_record(call, store);
  if (!served) served = serve_by_steps(call, store);
  return should_verify(call, *served) ? verify(call, store, *served) : served->outcome;
}

void count_pass_through(Store& store, Reason reason, std::string_view detail) {
  store.prepare();
  // A call is counted once, however far it got.
  for (const char* prefix : {"calls.", "steps.", "reused.", "microseconds_saved"})
    store.uncount(prefix);
  store.count("calls.passthrough");
  store.count(concat({"passthrough.", name_of(reason)}));
  log_notice(concat({"passed through (", name_of(reason), "): ", detail}));
}

}  // namespace

int compile(const Words& argv, const Settings& settings, const Environment& environment) {
  if (settings.disabled) return replace_process(argv);
  survive_file_size_limit();
  Store store(settings);
  configure_log(settings.log.empty() ? store.log_options()
                                     : LogOptions{.path = settings.log, .detailed = true});
  for (const std::string& problem : settings.problems) log_notice(problem);

  std::optional<Outcome> outcome;
  try {
    outcome = serve(argv, settings, environment, store);
  } catch (const Unsupported& unsupported) {
    count_pass_through(store, unsupported.reason(), unsupported.what());
  } catch (const std::exception& error) {
    count_pass_through(store, Reason::SystemError, error.what());
  }
  store.flush_counters();
  halt_if_cancelled();
  if (!outcome) return replace_process(argv);
  print(outcome->said);
  return outcome->status;
}

}  // namespace cachecc
