// The command that runs one workload or scenario on one chip.
#include "commands.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/stopwatch.hpp"
#include "driver/explain.hpp"
#include "driver/request.hpp"
#include "explore/sensitivity.hpp"
#include "explore/uncertainty.hpp"
#include "formats/address_trace/address_trace.hpp"
#include "formats/mapping/mapping_file.hpp"
#include "inputs.hpp"
#include "io/files.hpp"
#include "outputs.hpp"
#include "results/writers.hpp"
#include "workloads/operator_names.hpp"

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

/// A finished run, with what it ran.
struct Finished {
  Candidate candidate;
  Harness harness;
  Steering steering = {};
  Result result = {};
  Explanation explanation = {};

  /// The result, unless it was simulated in full, which reruns are not.
  const Result* like_a_rerun() const { return harness.may_skip() ? &result : nullptr; }
};

void add_studies(Finished& run, const Arguments& arguments) {
  Result& result = run.result;
  const Candidate& candidate = run.candidate;
  if (arguments.statistics) result.tables.push_back(result.statistics.table());
  if (arguments.sensitivity)
    result.tables.push_back(sensitivity_of(candidate, workers_of(arguments), run.like_a_rerun()));
  if (!arguments.uncertainty) return;
  SweepRequest demands;
  if (!arguments.fps.empty()) demands.constraints = {{"fps>=" + arguments.fps, "--fps"}};
  if (result.scenario) demands.constraints = {{"missed<=0", "--uncertainty"}};
  const Sampled sampled(candidate, workers_of(arguments));
  add_intervals(result, sampled);
  const Uncertainty found = uncertainty_of({&sampled}, 1, Criteria(demands));
  result.tables.push_back(found.table);
  append(result.notes, found.notes);
}

Renderers renderers_of(const std::shared_ptr<const Finished>& run, const Arguments& arguments) {
  Renderers show;
  show.text = [=] {
    return (arguments.show_config ? resolved(run->candidate.config).to_yaml() + '\n' : "") +
           to_text(run->result, {arguments.layers, arguments.operators}) +
           (arguments.explain ? '\n' + to_text(run->explanation) : "");
  };
  show.json = [=] { return to_json(run->result, run->explanation); };
  show.csv = [=] { return to_csv(run->result, arguments.operators); };
  show.html = [=] {
    // Reruns on other chips would not follow the mapping.
    if (!arguments.mapping.empty()) return to_html(run->result, Table());
    const Table* const known = run->result.table("sensitivity");
    return to_html(run->result, known != nullptr
                                    ? *known
                                    : sensitivity_of(run->candidate, workers_of(arguments),
                                                     run->like_a_rerun()));
  };
  show.timeline = [=] { return to_trace_events(run->harness.timeline(), run->result); };
  show.dram_trace = [=] {
    return write_address_trace(run->harness.requests(), arguments.dram_trace_form == "dramsim3"
                                                            ? AddressTraceForm::dramsim3
                                                            : AddressTraceForm::ramulator);
  };
  show.dump_program = [=] { return run->steering.dump; };
  show.figures = [=] { return to_json(run->result.all_figures(), {}); };
  return show;
}

void check_steering(const Arguments& arguments, const Config& config) {
  if (!arguments.dump_program.empty())
    at_place("--dump-program", [&] { check_is_steerable(config); });
  if (arguments.mapping.empty()) return;
  at_place("--mapping", [&] { check_is_steerable(config); });
  if (arguments.sensitivity || arguments.uncertainty)
    fail_at("--mapping",
            "a mapping is made for one chip, and {} reruns on others; change the chip with --set",
            arguments.sensitivity ? "--sensitivity" : "--uncertainty");
}

Steering steering_of(const Arguments& arguments, const Graph& graph) {
  Steering steering;
  if (!arguments.mapping.empty()) steering.mapping = read_mapping_file(arguments.mapping, graph);
  steering.wants_dump = !arguments.dump_program.empty();
  if (const auto& name = arguments.explain)
    steering.explained =
        at_place("--explain", [&] { return OperatorNames(graph).node_named(*name); });
  return steering;
}

Finished run_workload(const Arguments& arguments, const Config& config,
                      const Stopwatch& stopwatch) {
  check_steering(arguments, config);
  check_outputs(arguments, config.files);
  Rewritten job = as_asked(arguments, config);
  // The operators that a report names are those of the planned steps.
  if (arguments.explain || !arguments.mapping.empty())
    job.workload = planned(job.config, std::move(job.workload));
  Finished done{{job.config.name, job.config, {}},
                harness_for(arguments),
                steering_of(arguments, job.workload.graph)};
  const double reading = stopwatch.seconds();
  done.result = run(job.config, job.workload, done.harness, done.steering);
  log_profile(arguments, reading, stopwatch.seconds(), done.harness);
  if (arguments.operators && done.result.operators.rows.empty())
    fail_at(
        "--operators",
        "the layers of the {} machine all work at once, so its cycles cannot be shared out; use "
        "--layers",
        config.machine);
  if (!arguments.dram_trace.empty() && done.harness.requests().period == 0)
    fail_at("--dram-trace", "the {} machine has no DRAM", config.machine);
  if (const std::optional<NodeId> node = done.steering.explained)
    done.explanation = explain(job.config, job.workload, done.result, *node, done.steering.reasons);
  done.candidate.workloads.emplace_back(std::move(job.workload));
  add_studies(done, arguments);
  append(done.result.tables, job.tables);
  return done;
}

Finished run_scenario(const Arguments& arguments, const Config& config,
                      const Stopwatch& stopwatch) {
  check_runs_scenarios(config);
  if (!arguments.fps.empty())
    fail_at("--fps", "a scenario's streams have their own rates, and its power is at those");
  for (const auto& [option, is_given] :
       {std::pair("--operators", arguments.operators), std::pair("--rewrite", arguments.rewrite),
        std::pair("--explain", arguments.explain.has_value()),
        std::pair("--dump-program", !arguments.dump_program.empty()),
        std::pair("--mapping", !arguments.mapping.empty())}) {
    if (is_given) fail_at(option, "this takes one workload, so run one of the scenario's alone");
  }
  Scenario scenario = scenario_of(arguments);
  std::vector<std::string> inputs = config.files;
  append(inputs, scenario.files);
  check_outputs(arguments, inputs);
  const double reading = stopwatch.seconds();
  Finished done{{config.name, config, {}}, harness_for(arguments)};
  done.result = run(config, scenario, done.harness);
  log_profile(arguments, reading, stopwatch.seconds(), done.harness);
  done.candidate.workloads.emplace_back(std::move(scenario));
  add_studies(done, arguments);
  return done;
}

}  // namespace

Renderers run_results(const Arguments& arguments) {
  const Stopwatch stopwatch;
  const Config config = config_of(arguments);
  const auto run = std::make_shared<const Finished>(
      is_a_scenario(arguments) ? run_scenario(arguments, config, stopwatch)
                               : run_workload(arguments, config, stopwatch));
  log_warnings(run->result.warnings);
  return renderers_of(run, arguments);
}

Status run_command(const Arguments& arguments) {
  if (arguments.show_config && arguments.workload.empty() && outputs_of(arguments).empty()) {
    write_files({{"-", resolved(config_of(arguments)).to_yaml()}});
  } else {
    write_outputs(arguments, run_results(arguments));
  }
  return done;
}

}  // namespace npusim::cli
