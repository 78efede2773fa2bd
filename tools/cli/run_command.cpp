// The command that runs one workload or scenario on one chip.
#include "commands.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/stopwatch.hpp"
#include "driver/explain.hpp"
#include "driver/request.hpp"
#include "explore/sensitivity.hpp"
#include "explore/uncertainty.hpp"
#include "formats/address_trace.hpp"
#include "inputs.hpp"
#include "io/files.hpp"
#include "outputs.hpp"
#include "results/writers.hpp"

namespace npusim::cli {
namespace {

Harness harness_for(const Arguments& arguments) {
  Harness::Options options;
  options.records_timeline = !arguments.timeline.empty();
  options.records_requests = !arguments.dram_trace.empty();
  options.simulates_in_full = arguments.full;
  return Harness(options);
}

/// `reading` is the part of `whole` before the run, in seconds.
void log_profile(const Arguments& arguments, double reading, double whole, const Harness& harness) {
  if (!arguments.profile) return;
  const double simulating = harness.seconds_simulating();
  log_notice("profile",
             fmt::format("reading {:.2f} ms, compiling {:.2f} ms, simulating {:.2f} ms",
                         1e3 * reading, 1e3 * (whole - reading - simulating), 1e3 * simulating));
}

template <typename Ran>
void add_studies(Result& result, const Config& config, const Ran& ran, const Arguments& arguments) {
  if (arguments.statistics) result.tables.push_back(result.statistics.table());
  if (!arguments.sensitivity && !arguments.uncertainty) return;
  const Candidate candidate{config.name, config, {ran}};
  if (arguments.sensitivity)
    result.tables.push_back(sensitivity_of(candidate, workers_of(arguments)));
  if (!arguments.uncertainty) return;
  SweepRequest demands;
  if (!arguments.fps.empty()) demands.constraints = {{"fps>=" + arguments.fps, "--fps"}};
  if (result.scenario) demands.constraints = {{"missed<=0", "--uncertainty"}};
  const Uncertainty found = uncertainty_of({candidate}, Criteria(demands), workers_of(arguments));
  result.tables.push_back(found.table);
  append(result.notes, found.notes);
}

void write_run(const Arguments& arguments, const Config& config, const Result& result,
               const Explanation& explanation, const Harness& harness) {
  log_warnings(result.warnings);
  write_outputs(
      arguments,
      {[&] {
         return (arguments.show_config ? resolved(config).to_yaml() + '\n' : "") +
                to_text(result, {arguments.layers, arguments.operators}) +
                (arguments.explain ? '\n' + to_text(explanation) : "");
       },
       [&] { return to_json(result, explanation); },
       [&] { return to_csv(result, arguments.operators); }, nullptr,
       [&] { return to_html(result); }, [&] { return to_trace_events(harness.timeline(), result); },
       [&] {
         return write_address_trace(harness.requests(), arguments.dram_trace_form == "dramsim3"
                                                            ? AddressTraceForm::dramsim3
                                                            : AddressTraceForm::ramulator);
       }});
}

void run_workload(const Arguments& arguments, const Config& config, const Stopwatch& stopwatch) {
  check_outputs(arguments, config.files);
  Rewritten job = as_asked(arguments, config);
  // The operators that a report names are those of the planned steps.
  if (arguments.explain) job.workload = planned(job.config, std::move(job.workload));
  const double reading = stopwatch.seconds();
  std::optional<NodeId> explained;
  if (const auto& name = arguments.explain)
    explained = at_place("--explain", [&] { return node_named(job.workload, *name); });
  Harness harness = harness_for(arguments);
  Result result = run(job.config, job.workload, harness);
  log_profile(arguments, reading, stopwatch.seconds(), harness);
  if (arguments.operators && result.operators.rows.empty())
    fail_at(
        "--operators",
        "the layers of the {} machine all work at once, so its cycles cannot be shared out; use "
        "--layers",
        config.machine);
  if (!arguments.dram_trace.empty() && harness.requests().period == 0)
    fail_at("--dram-trace", "a {} machine has no DRAM", config.machine);
  const Explanation explanation =
      explained ? explain(job.config, job.workload, result, *explained) : Explanation();
  add_studies(result, job.config, job.workload, arguments);
  append(result.tables, job.tables);
  write_run(arguments, job.config, result, explanation, harness);
}

void run_scenario(const Arguments& arguments, const Config& config, const Stopwatch& stopwatch) {
  check_runs_scenarios(config);
  refuse_options_for_a_scenario(arguments.workload, arguments.reading);
  if (!arguments.fps.empty())
    fail_at("--fps", "a scenario's streams have their own rates, and its power is at those");
  for (const auto& [option, is_given] :
       {std::pair("--operators", arguments.operators), std::pair("--rewrite", arguments.rewrite),
        std::pair("--explain", arguments.explain.has_value())}) {
    if (is_given) fail_at(option, "this takes one workload, so run one of the scenario's alone");
  }
  const Scenario scenario = load_scenario(arguments.workload);
  std::vector<std::string> inputs = config.files;
  append(inputs, scenario.files);
  check_outputs(arguments, inputs);
  const double reading = stopwatch.seconds();
  Harness harness = harness_for(arguments);
  Result result = run(config, scenario, harness);
  log_profile(arguments, reading, stopwatch.seconds(), harness);
  add_studies(result, config, scenario, arguments);
  write_run(arguments, config, result, {}, harness);
}

}  // namespace

Status run_command(const Arguments& arguments) {
  const Stopwatch stopwatch;
  const Config config = config_of(arguments);
  if (arguments.show_config && arguments.workload.empty() && outputs_of(arguments).empty()) {
    write_files({{"-", resolved(config).to_yaml()}});
  } else if (names_a_scenario(arguments.workload)) {
    run_scenario(arguments, config, stopwatch);
  } else {
    run_workload(arguments, config, stopwatch);
  }
  return done;
}

}  // namespace npusim::cli
