#include "machines/gpnpu/gpnpu.hpp"

#include "machines/gpnpu/compiler/compile.hpp"
#include "machines/gpnpu/compiler/explain.hpp"
#include "machines/gpnpu/hardware/categories.hpp"
#include "machines/gpnpu/hardware/simulation.hpp"
#include "machines/gpnpu/report.hpp"
#include "machines/reporting.hpp"

namespace npusim::gpnpu {
namespace {

struct Finalist {
  Plan plan;
  Program program;
};

/// A device gives long streams the flat rate that the compiler assumes, which is quicker to try.
Parameters for_trials(Parameters chip, const std::vector<Finalist>& finalists) {
  const auto has_runs = [](const Region& region) {
    return any_of(region.streams, [](const Stream& stream) {
      return !stream.strides.is_straight() && stream.is_ring();
    });
  };
  if (!any_of(finalists, [&](const Finalist& f) { return any_of(f.program.regions, has_runs); }))
    chip.device = nullptr;
  return chip;
}

/// The best plan. Where estimates are too close to call, trial runs decide, as an autotuner's
/// would.
Finalist compile_and_choose(const Workload& workload, const Parameters& chip, Harness& harness) {
  std::vector<Finalist> finalists;
  for (Plan& plan : best_plans(workload, chip)) {
    Program program = program_of(plan, workload);
    const double events = count_events(program, chip);
    if (finalists.empty())
      harness.budget().spend(events, "use a smaller batch or workload, or a larger array or OCM");
    finalists.push_back({std::move(plan), std::move(program)});
    // Trials of this length would take tens of seconds each.
    if (events > real(limits::kEvents) / 10) break;
  }
  if (finalists.size() == 1) return std::move(finalists[0]);
  const Parameters tried = for_trials(chip, finalists);
  const std::vector<Alternative> trials = mapped(finalists, [&](const Finalist& finalist) {
    const Statistics trial = harness.simulate_aside(simulation_of(tried, finalist.program));
    return Alternative{describe(finalist.plan), finalist.plan.cost_of(trial.number("cycles"))};
  });
  std::vector<size_t> order = sequence<size_t>(0, trials.size());
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return trials[a].estimate < trials[b].estimate; });
  log_decision("plan", trials[order[0]], trials[order[1]], "cycles, by a trial run");
  return std::move(finalists[order[0]]);
}

void explain(const Config& config, const Workload& workload, NodeId node,
             Explanation& explanation) {
  const Parameters chip = read_parameters(config);
  for (const Job& job : jobs_of(workload)) {
    const auto own = std::find(job.source_nodes.begin(), job.source_nodes.end(), node);
    if (own == job.source_nodes.end()) continue;
    Harness harness;
    explain_region(compile_and_choose(job.workload, chip, harness).plan, job.workload.graph,
                   own - job.source_nodes.begin(), explanation);
  }
}

Result run(const Config& config, const Workload& workload, Harness& harness) {
  const Parameters chip = read_parameters(config);
  const auto compile_job = [&](const Job& job) {
    Finalist chosen = compile_and_choose(job.workload, chip, harness);
    log_mappings(chosen.plan, job.workload.graph);
    return std::move(chosen.program);
  };
  const auto simulate_job = [&](const Job& job, const Program& program) {
    harness.name_steps(mapped(program.labels, [&](const RegionLabel& label) {
      return leading_name(job.workload.graph, label.named_after());
    }));
    return harness.simulate(simulation_of(chip, program));
  };
  return report(workload, config, chip, run_jobs(workload, compile_job, simulate_job));
}

}  // namespace

const Machine& machine() {
  static const Machine gpnpu{
      "gpnpu",
      declared_parameters(),
      {kCategories.begin(), kCategories.end()},
      {"clock", "cores", "array.rows", "array.cols", "array.macs_per_pe", "array.lrm", "ocm.size",
       "ocm.banks", "tile_dma.width", "tile_dma.word=1", "broadcast.width",
       "ddr.read_bandwidth+ddr.write_bandwidth", "ddr.shared_bandwidth", "ddr.channels"},
      [](const Config& config) { read_parameters(config); },
      run,
      nullptr,
      nullptr,
      false,
      nullptr,
      explain};
  return gpnpu;
}

}  // namespace npusim::gpnpu
