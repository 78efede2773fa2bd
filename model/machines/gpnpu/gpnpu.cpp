#include "machines/gpnpu/gpnpu.hpp"

#include "machines/gpnpu/compiler/explain.hpp"
#include "machines/gpnpu/compiler/memory/kept_memory.hpp"
#include "machines/gpnpu/hardware/categories.hpp"
#include "machines/gpnpu/hardware/simulation.hpp"
#include "machines/gpnpu/report/report.hpp"
#include "machines/gpnpu/scenario_run.hpp"
#include "machines/gpnpu/trials.hpp"

namespace npusim::gpnpu {
namespace {

void explain(const Config& config, const Workload& workload, NodeId node,
             Explanation& explanation) {
  const Parameters chip = read_parameters(config);
  for (const Job& job : jobs_of(workload)) {
    const auto own = std::find(job.source_nodes.begin(), job.source_nodes.end(), node);
    if (own == job.source_nodes.end()) continue;
    Harness harness;
    const Parameters found = with_kept_memory(chip, workload, job);
    explain_region(compile_and_choose(job.workload, found, harness).plan, job.workload.graph,
                   own - job.source_nodes.begin(), explanation);
  }
}

Result run(const Config& config, const Workload& workload, Harness& harness) {
  const Parameters chip = read_parameters(config);
  std::vector<Program> of_kernels;
  const auto compile_job = [&](const Job& job) {
    // A twin's program is reused, unless decisions are logged: each job must then log its own.
    if (job.twin && !is_logged(Verbosity::decisions))
      return of_kernels.emplace_back(Program(of_kernels[*job.twin]));
    const Parameters found = with_kept_memory(chip, workload, job);
    Finalist chosen = compile_and_choose(job.workload, found, harness);
    log_mappings(chosen.plan, job.workload.graph);
    if (workload.independent) of_kernels.push_back(chosen.program);
    return std::move(chosen.program);
  };
  const auto simulate_job = [&](const Job& job, const Program& program) {
    harness.name_steps(region_names(program, job.workload.graph));
    return harness.simulate(simulation_of(chip, program));
  };
  return report(workload, config, chip, run_jobs(workload, harness, compile_job, simulate_job));
}

std::vector<CategoryName> categories_of(const Config& config, bool is_scenario) {
  const bool splits_frames = config.text("multicore.mode") == "split";
  return mapped(categories_with(splits_frames, is_scenario),
                [](Category category) { return name_of(category); });
}

DecoderFacts decoder_facts(const Config& config) {
  const Parameters chip = read_parameters(config);
  return {chip.precision, chip.ocm * chip.cores_of_a_batch(), chip.most_read_rate(),
          [chip](Precision precision) {
            return real(chip.cores * chip.pes() * chip.macs_per_pe) * chip.clock.real() /
                   cycles_per_mac(precision, chip);
          }};
}

}  // namespace

const Machine& machine() {
  static const Machine gpnpu{
      "gpnpu",
      declared_parameters(),
      {kCategories.begin(), kCategories.end()},
      {"clock", "cores", "array.rows", "array.cols", "array.macs_per_pe", "array.lrm", "ocm.size",
       "ocm.banks", "tile_dma.width", "tile_dma.word=1", "broadcast.width",
       "ddr.read_bandwidth+ddr.write_bandwidth", "ddr.shared_bandwidth", "ddr.channels",
       "multicore.link_bandwidth"},
      [](const Config& config) { read_parameters(config); },
      run,
      nullptr,
      nullptr,
      false,
      nullptr,
      explain,
      run_scenario,
      categories_of,
      decoder_facts};
  return gpnpu;
}

}  // namespace npusim::gpnpu
