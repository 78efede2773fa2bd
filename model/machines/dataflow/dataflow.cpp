#include "machines/dataflow/dataflow.hpp"

#include "core/errors.hpp"
#include "io/text.hpp"
#include "machines/dataflow/compiler/check.hpp"
#include "machines/dataflow/compiler/compile.hpp"
#include "machines/dataflow/compiler/faults.hpp"
#include "machines/dataflow/compiler/gate.hpp"
#include "machines/dataflow/compiler/lower.hpp"
#include "machines/dataflow/hardware/simulation.hpp"
#include "machines/dataflow/report.hpp"
#include "machines/reporting.hpp"
#include "patterns/detector_heads.hpp"
#include "scheduling/whole_chip.hpp"

namespace npusim::dataflow {
namespace {

/// A run in which the host does all the real work would time nothing of interest.
void require_work_for_the_chip(const Workload& workload, const Network& network) {
  const Graph& graph = workload.graph;
  const bool host_multiplies_alone =
      workload.macs() > 0 && macs_of(workload, network.on_host) == workload.macs();
  if (!network.layers.empty() && !host_multiplies_alone) return;
  if (network.on_host.empty() && !workload.unread.empty()) {
    const UnreadOperator& op = workload.unread[0];
    cannot_run(op.name,
               fmt::format("{} ({}) cannot run on the chip, and nothing before it needs the chip",
                           quote(op.name), op.type));
  }
  if (network.on_host.empty())
    cannot_run("", "every operator only renames its input, so no layer is left for the chip");
  const Node& first = graph.node(network.on_host[0]);
  cannot_run(first.name,
             fmt::format("{} ({}) cannot run on the chip: {}. All the work follows it, so the host "
                         "would do everything",
                         quote(first.name), first.op->name,
                         Gate(graph, Patterns(graph)).refusal(network.on_host[0])),
             "start after it with --start-nodes, or see 'gpnpu-sim check'");
}

CompiledJob compile_network(Network network, const Parameters& chip, EventBudget& budget,
                            int64_t fewest_contexts = 1) {
  spend_on_rows(budget, network, network.frames);
  Program program = compile(network, chip, fewest_contexts);

  return {std::move(network), std::move(program)};
}

CompiledJob compile_job(const Job& job, const Parameters& chip, EventBudget& budget) {
  Network network = lower_graph(job.workload, chip);
  require_work_for_the_chip(job.workload, network);
  for (Layer& layer : network.layers) layer.nodes = job.in_source(layer.nodes);
  network.absorbed = job.in_source(network.absorbed);
  network.on_host = job.in_source(network.on_host);
  network.untested = job.in_source(network.untested);
  return compile_network(std::move(network), chip, budget);
}

/// Adds the steady rate of a job of one context to the statistics of its batch.
Statistics with_steady_rate(Statistics statistics, const CompiledJob& compiled,
                            const Parameters& chip, Harness& harness) {
  if (compiled.program.contexts.size() == 1)
    statistics.include(kSteady,
                       simulate_steady_rate(harness, chip, compiled.network, compiled.program));
  return statistics;
}

struct Outcome {
  int64_t contexts;
  double fps;
  bool is_likely;
};

/// Simulates the other side of the cliff: the network cut although it fits, or in one context on a
/// chip enlarged just enough. Gives nothing if the network is not near the cliff.
std::optional<Outcome> other_outcome(const CompiledJob& outcome, Parameters chip,
                                     Harness& harness) {
  const Resources& least = outcome.program.least;
  const auto margin_to = [&](const Resources& limit) {
    return std::abs(1 - scarcest(least, limit).share());
  };
  const double margin = margin_to(outcome.program.room);
  if (chip.contexts != 0 || std::min(margin, margin_to(resources_of(chip))) >= chip.cliff)
    return std::nullopt;
  const bool fits = outcome.program.contexts.size() == 1;
  if (!fits) {
    constexpr double room_to_split = 1.1;
    const auto enough = [&](int64_t need) {
      return ceil_to_int(room_to_split * ratio(need, chip.clusters));
    };
    chip.controllers = std::max(chip.controllers, enough(least.controllers));
    chip.memory_units = std::max(chip.memory_units, enough(least.memory));
    chip.contexts = 1;
  }
  log_phase("trying the other side of the cliff");
  try {
    EventBudget own;  // A budget of its own, so that this extra run cannot fail the main one.
    const CompiledJob other = compile_network(outcome.network, chip, own, fits ? 2 : 1);
    const Statistics statistics =
        with_steady_rate(harness.simulate_aside(simulation_of(chip, other.network, other.program)),
                         other, chip, harness);
    return {{count_of(other.program.contexts),
             chip.clock.real() / cycles_per_frame(other, statistics), margin < chip.cliff / 2}};
  } catch (const CannotRun&) {
    return std::nullopt;
  }
}

void add_cliff(Result& result, const Outcome& other) {
  const auto [contexts, fps, is_likely] = other;
  constexpr double crowded_chip = 0.25;
  result.doubts.add(crowded_chip, "the cliff");
  if (is_likely) result.doubts.other_fps = fps;
  append(result.figures,
         {{{"cliff.summary", "Near the cliff", Style::text},
           fmt::format(
               "the vendor's compiler may well {}, for {} FPS in place of {}",
               contexts == 1 ? "fit it in one context" : fmt::format("need {} contexts", contexts),
               to_text(fps, Style::number), to_text(result.fps, Style::number))},
          datum("cliff.contexts", contexts),
          datum("cliff.fps", fps)});
}

/// A config's accuracy and spread were measured on its own link.
void note_changed_link(Result& result, const Config& config, const Parameters& chip) {
  const auto is_changed = [&](const char* key) {
    return config.setting(key).origin == Origin::chosen;
  };
  if (!config.spread || (!is_changed("link.lanes") && !is_changed("link.generation"))) return;
  result.notes.push_back(fmt::format(
      "PCIe Gen{} x{} is not the link of the shipped config. Errors were measured on Gen3 x4 "
      "(hailo8, hailo8l) and on one lane (hailo8_pi5, hailo8l_pi5, and those with _gen2), and on "
      "no other link.",
      chip.generation, chip.lanes));
}

/// Warns of values that the PCI Express base specification does not allow. The link is still
/// simulated.
void warn_of_impossible_links(Result& result, const Config& config) {
  const auto warn_unless = [&](const char* key, const std::vector<int64_t>& known,
                               const char* what) {
    if (contains(known, saturate(config.setting(key).value))) return;
    result.warnings.push_back(
        {"impossible-link", fmt::format("{} is {}, but a PCIe link has {} {}", key,
                                        config.text(key), fmt::join(known, ", "), what)});
  };
  for (const char* key : {"link.lanes", "compiler.link_lanes"})
    warn_unless(key, {1, 2, 4, 8, 12, 16}, "lanes");
  warn_unless("link.payload", {128, 256, 512, 1024, 2048, 4096}, "bytes as its largest payload");
}

std::vector<JobRun<CompiledJob>> runs_of(const Workload& workload, const Parameters& chip,
                                         Harness& harness) {
  if (workload.graph.nodes().empty()) require_work_for_the_chip(workload, {});
  return run_jobs(
      workload, harness, [&](const Job& job) { return compile_job(job, chip, harness.budget()); },
      [&](const Job&, const CompiledJob& compiled) {
        return with_steady_rate(
            harness.simulate(simulation_of(chip, compiled.network, compiled.program)), compiled,
            chip, harness);
      });
}

Result run(const Config& config, const Workload& workload, Harness& harness) {
  const Parameters chip = read_parameters(config);
  const auto runs = runs_of(workload, chip, harness);
  Result result = report(workload, chip, runs);
  warn_of_impossible_links(result, config);
  if (const int64_t faults =
          count_of(faults_in(workload.graph, chip)) + count_of(unread_findings(workload));
      faults > 0)
    result.notes.push_back(
        fmt::format("'gpnpu-sim check' has {} on what the vendor's compiler does with this.",
                    counted(faults, "finding")));
  if (workload.independent) return result;
  if (const auto other = other_outcome(runs[0].program, chip, harness)) add_cliff(result, *other);
  note_changed_link(result, config, chip);
  if (looks_like_a_detector(workload.graph)) {
    result.notes.emplace_back(
        "This looks like a detector with its decoding. Add --end-nodes auto to cut it at its head "
        "convolutions, as the vendor's flow does.");
  }
  return result;
}

TimedNetwork time_network(const Workload& workload, const Parameters& chip, Harness harness) {
  const auto runs = runs_of(workload, chip, harness);
  const JobRun<CompiledJob>& run = runs.at(0);
  const auto& [network, program] = run.program;
  TimedNetwork timed{{{run.job.block, run.statistics}},
                     report(workload, chip, runs),
                     harness.simulate_aside(simulation_of_a_swap(chip, program))};
  if (program.contexts.size() == 1)
    timed.interval =
        Cycles(ceil_to_int(cycles_per_frame(run.program, run.statistics) * real(network.frames)));
  return timed;
}

Result run_scenario(const Config& config, const Scenario& scenario, Harness& harness) {
  const Parameters chip = read_parameters(config);
  ChipFacts facts{chip.clock, 1, {}};
  facts.ocm =
      load_size(chip.memory_unit * resources_of(chip).memory, resources_of(chip).controllers, chip);
  facts.keeps_weights = true;
  facts.has_a_link = true;
  Result result = run_on_the_whole_chip(
      config, scenario, harness,
      {facts, {kCategories.begin(), kCategories.end()}, [&](const Workload& workload) {
         return time_network(workload, chip, harness.aside());
       }});
  warn_of_impossible_links(result, config);
  result.notes.emplace_back(
      "One network is on the chip at a time, and is swapped in over the link. A stream's 'batch' "
      "spreads that cost over more frames. Hailo-10H and Hailo-15, which have a DRAM, are not "
      "modelled.");
  return result;
}

Machine dataflow_machine() {
  Machine dataflow("dataflow", declared_parameters());
  dataflow.categories = with_idling({kCategories.begin(), kCategories.end()}, true);
  dataflow.resources = {"clock",
                        "clusters",
                        "cluster.controllers",
                        "cluster.subclusters",
                        "cluster.memory_units",
                        "stream.width",
                        "link.lanes"};
  dataflow.check_config = [](const Config& config) { read_parameters(config); };
  dataflow.run = run;
  dataflow.run_scenario = run_scenario;
  dataflow.categories_of = [](const Config&, bool is_scenario) {
    return with_idling({kCategories.begin(), kCategories.end()}, is_scenario);
  };
  dataflow.check = check;
  dataflow.rewrite = rewrite;
  dataflow.has_host = true;
  return dataflow;
}

}  // namespace

const Machine& machine() {
  static const Machine dataflow = dataflow_machine();
  return dataflow;
}

}  // namespace npusim::dataflow
