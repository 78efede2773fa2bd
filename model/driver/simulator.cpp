#include "driver/simulator.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"
#include "driver/caveats.hpp"
#include "driver/request.hpp"
#include "driver/request_report.hpp"
#include "driver/standing.hpp"
#include "driver/weight_codings.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

ConfigEntry entry_of(const Setting& setting) {
  const Parameter& parameter = *setting.parameter;
  Value value = setting.value;
  if (parameter.kind == Parameter::Kind::choice || parameter.holds_words()) {
    value = setting.text();
  } else if (parameter.kind == Parameter::Kind::flag) {
    value = setting.value != 0;
  } else if (setting.value == std::floor(setting.value)) {
    value = saturate(setting.value);
  }
  return {parameter.key, value, std::string(name_of(setting.origin)),
          setting.is_auto() ? setting.derived_text() : setting.text()};
}

void assert_no_unit_is_overworked(const Result& result) {
  for (const auto& [name, busy] : result.units)
    assert_law(busy <= result.cycles, "{} is busy for {} of {} cycles", name, busy.count(),
               result.cycles.count());
}

/// What every result has, whatever ran on whichever machine.
void finish_result(Result& result, const Config& config) {
  assert_no_unit_is_overworked(result);
  result.machine.name = config.name;
  result.machine.kind = config.machine;
  result.machine.accuracy = config.accuracy;
  result.config = mapped(resolved(config).settings(), entry_of);
}

Result run_as_it_is(const Config& config, const Workload& workload, Harness& harness,
                    Steering& steering) {
  const Machine& machine = machine_of(config);
  Result result = at_place(workload.name, [&] {
    return machine.run_steered != nullptr ? machine.run_steered(config, workload, harness, steering)
                                          : machine.run(config, workload, harness);
  });
  add_caveats(result, workload);
  finish_result(result, config);
  if (config.spread && result.timed_share() >= kLeastTimedShare)
    result.fps_interval = result.doubts.interval(result.fps, *config.spread);
  result.notices = notices_of(workload);
  result.workload.name = workload.name;
  // A machine may count more inferences in a graph than its shapes alone show.
  result.workload.batch = std::max(result.workload.batch, workload.batch());
  result.workload.macs = workload.macs();
  result.workload.hash = workload.hash;
  result.workload.independent = workload.independent;
  if (workload.independent) result.workload.kernels = count_of(jobs_of(workload));
  add_standing(result, config, workload);
  if (workload.generation) add_request(result, workload, machine.decoder_facts(config));
  return result;
}

Result plan_and_run(const Config& config, const Workload& workload, Harness& harness,
                    Steering& steering) {
  check_runs_blocks(config, workload);
  if (!needs_planning(workload) && !has_coded_weights(workload))
    return run_as_it_is(config, workload, harness, steering);
  Workload own = workload;
  const std::vector<Diagnostic> unused = fit_codings_to(config, own);
  own = at_place(workload.name, [&] { return planned(config, std::move(own)); });
  Result result = run_as_it_is(config, own, harness, steering);
  append(result.warnings, unused);
  return result;
}

}  // namespace

const Machine& machine_of(const Config& config) { return machine_named(config.machine); }

Config with_overrides(Config config, const std::vector<std::string>& overrides) {
  for (const std::string& text : overrides) config.set(parse_override(text));
  machine_named(config.machine).check_config(config);
  return config;
}

Config default_config(const std::string& kind, const std::vector<std::string>& overrides) {
  const Machine& machine = machine_named(kind);
  Config config(std::string(machine.kind), machine.parameters);
  config.name = machine.kind;
  return with_overrides(config, overrides);
}

Config load_config(const std::string& path, const std::vector<std::string>& overrides) {
  log_phase("reading the config " + quote(path));
  const ConfigSource source = read_config_file(find_file(path, kConfigs));
  Config config =
      at_place(source.machine.place, [&] { return default_config(source.machine.text); });
  config.name = source.name;
  config.accuracy = source.accuracy;
  config.spread = source.spread;
  config.files = source.files;
  config.set_ensemble(source.ensemble);
  for (const Assignment& assignment : source.assignments) config.set(assignment);
  return with_overrides(config, overrides);
}

std::optional<Diagnostic> why_infeasible(const Config& config) {
  const Machine& machine = machine_of(config);
  return machine.why_infeasible != nullptr ? machine.why_infeasible(config) : std::nullopt;
}

Config resolved(const Config& config) {
  const Machine& machine = machine_of(config);
  return machine.resolve != nullptr ? machine.resolve(config) : config;
}

std::vector<Diagnostic> notices_of(const Workload& workload) {
  return all_at(workload.name, workload.notices);
}

std::vector<Diagnostic> notices_of(const Scenario& scenario) {
  std::vector<Diagnostic> notices;
  for (const Scenario::Stream& stream : scenario.streams)
    append(notices, all_at("stream " + quote(stream.name), notices_of(stream.workload)));
  return notices;
}

Result run(const Config& config, const Workload& workload) {
  Harness harness;
  return run(config, workload, harness);
}

Result run(const Config& config, const Workload& workload, Harness& harness) {
  Steering none;
  return run(config, workload, harness, none);
}

void check_is_steerable(const Config& config) {
  if (machine_of(config).run_steered == nullptr)
    fail("{} is for the {} machine, and only a gpnpu has programs of regions and mappings",
         config.name, config.machine);
}

Result run(const Config& config, const Workload& workload, Harness& harness, Steering& steering) {
  if (steering.wants_dump || !steering.mapping.empty()) check_is_steerable(config);
  Result result = plan_and_run(config, workload, harness, steering);
  if (result.shortfall) throw CannotRun(*result.shortfall);
  return result;
}

Result run_at_any_rate(const Config& config, const Workload& workload, Harness& harness) {
  Steering none;
  return plan_and_run(config, workload, harness, none);
}

void check_runs_scenarios(const Config& config) {
  if (machine_of(config).run_scenario == nullptr)
    cannot_run("",
               fmt::format("{} is for the {} machine, which has no scheduler to run a scenario",
                           config.name, config.machine),
               "run the workloads one at a time");
}

Result run(const Config& config, const Scenario& scenario, Harness& harness) {
  check_runs_scenarios(config);
  Result result = at_place(scenario.files.empty() ? scenario.name : scenario.files[0], [&] {
    Scenario own = scenario;
    std::vector<Diagnostic> unused;
    for (Scenario::Stream& stream : own.streams) {
      append(unused,
             all_at("stream " + quote(stream.name), fit_codings_to(config, stream.workload)));
      stream.workload = planned(config, std::move(stream.workload));
    }
    Result scheduled = machine_of(config).run_scenario(config, own, harness);
    append(scheduled.warnings, unused);
    return scheduled;
  });
  add_caveats(result, scenario);
  finish_result(result, config);
  result.notices = notices_of(scenario);
  add_standing(result, config, scenario);
  result.workload.name = scenario.name;
  result.workload.hash = scenario.hash;
  return result;
}

Result run_at_any_rate(const Config& config, const Application& application, Harness& harness) {
  if (const auto* scenario = std::get_if<Scenario>(&application))
    return run(config, *scenario, harness);
  return run_at_any_rate(config, std::get<Workload>(application), harness);
}

}  // namespace npusim
