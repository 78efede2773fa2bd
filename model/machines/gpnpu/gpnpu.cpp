#include "machines/gpnpu/gpnpu.hpp"

#include "machines/gpnpu/compiler/dump.hpp"
#include "machines/gpnpu/compiler/explain.hpp"
#include "machines/gpnpu/compiler/memory/ocm_plan.hpp"
#include "machines/gpnpu/hardware/categories.hpp"
#include "machines/gpnpu/hardware/simulation.hpp"
#include "machines/gpnpu/report/report.hpp"
#include "machines/gpnpu/report/traffic.hpp"
#include "machines/gpnpu/scenario_run.hpp"
#include "machines/gpnpu/trials.hpp"

namespace npusim::gpnpu {
namespace {

/// At a set frame rate, a chip that is off between frames starts each with an empty OCM.
bool forgets_between_frames(const Parameters& chip) {
  return chip.idling().loses_memory() && chip.silicon->die.technology().frame_rate > 0;
}

/// Compiles a workload's jobs in their order, as the steering asks.
class JobCompiler {
 public:
  JobCompiler(const Workload& workload, const Parameters& chip, Harness& harness,
              Steering& steering)
      : workload_(workload),
        chip_(chip),
        harness_(harness),
        steering_(steering),
        forced_(by_job(steering.mapping, workload)) {}

  Program program_for(const Job& job) {
    const auto explained =
        std::find(job.source_nodes.begin(), job.source_nodes.end(), steering_.explained);
    const bool is_explained = explained != job.source_nodes.end();
    // A twin's program is reused, unless the job must tell of its own.
    if (job.twin && !is_explained && !steering_.wants_dump && !is_logged(Verbosity::decisions))
      return of_kernels_.emplace_back(Program(of_kernels_[*job.twin]));
    CompileOptions options{trials_on(harness_)};
    if (forgets_between_frames(chip_)) options.kept_for = KeptFor::an_invocation;
    if (!forced_.empty()) options.forced = forced_.at(job.source_nodes[0]);
    Compiled compiled = compile(workload_, job, chip_, options);
    if (compiled.trial && harness_.may_skip()) trials.emplace(&job, std::move(*compiled.trial));
    // A loop's later turns speak for the same operators.
    if (job.block.number >= kFirstTurn) return std::move(compiled.program);
    if (steering_.wants_dump) dump.add(compiled, job, workload_.graph);
    if (is_explained)
      explain_region(compiled.plan, options.forced, job.workload.graph,
                     explained - job.source_nodes.begin(), steering_.reasons);
    if (workload_.independent) of_kernels_.push_back(compiled.program);
    return std::move(compiled.program);
  }

  ProgramDump dump;
  std::map<const Job*, Statistics> trials;  ///< Those that can stand for their jobs' runs.

 private:
  const Workload& workload_;
  const Parameters& chip_;
  Harness& harness_;
  Steering& steering_;
  std::map<NodeId, ForcedMapping> forced_;
  std::vector<Program> of_kernels_;
};

Result run_on(Parameters chip, const Config& config, const Workload& workload, Harness& harness,
              Steering& steering) {
  const bool loses_weights = chip.resident_weights && forgets_between_frames(chip);
  if (loses_weights) chip.resident_weights = false;
  const ForcedMapping& forced = steering.mapping;
  JobCompiler compiler(workload, chip, harness, steering);
  const auto compile_job = [&](const Job& job) { return compiler.program_for(job); };
  const auto simulate_job = [&](const Job& job, const Program& program) {
    if (auto trial = compiler.trials.extract(&job)) return std::move(trial.mapped());
    harness.name_steps(region_names(program, job.workload.graph));
    return harness.simulate(simulation_of(chip, program));
  };
  std::vector<JobRun<Program>> runs =
      run_jobs(workload, harness, compile_job, simulate_job, forced.empty());
  const auto rerun = [&](const Parameters& other) {
    for (JobRun<Program>& run : runs)
      run.statistics = statistics_of(run, runs, [&](const Job&, const Program& program) {
        return harness.simulate_aside(simulation_of(other, program));
      });
  };
  Result result = report(workload, config, chip, runs, rerun);
  if (loses_weights)
    result.notes.emplace_back(
        "The chip is off between frames, so no weights stay resident, and every frame fetches "
        "them.");
  if (steering.wants_dump) steering.dump = compiler.dump.text();
  if (!forced.empty())
    result.notes.push_back(fmt::format(
        "The mapping file {} forces {}, {} and {}.", quote(forced.path),
        counted(count_of(forced.cut_after), "cut"), counted(count_of(forced.regions), "region"),
        counted(count_of(forced.plans), "plan")));
  return result;
}

/// A chip that finds no time to be off between frames stays on, and so keeps what its OCM holds.
Result run_steered(const Config& config, const Workload& workload, Harness& harness,
                   Steering& steering) {
  const Parameters chip = read_parameters(config);
  Result result = run_on(chip, config, workload, harness, steering);
  if (!forgets_between_frames(chip) ||
      (!result.shortfall && result.number("power.sleeping_share") > 0))
    return result;
  Config staying_on = config;
  staying_on.set(parse_override("power.idle=clock_gated"));
  staying_on.set(parse_override("power.wake_time=0"));
  harness.recording() = {};
  steering.reasons = {};
  result = run_on(read_parameters(staying_on), config, workload, harness, steering);
  result.notes.emplace_back(
      "This frame rate leaves no time to switch the chip off, so it stays on.");
  return result;
}

Result run(const Config& config, const Workload& workload, Harness& harness) {
  Steering none;
  return run_steered(config, workload, harness, none);
}

std::vector<CategoryName> categories_of(const Config& config, bool is_scenario) {
  const bool splits_frames = config.text("multicore.mode") == "split";
  return mapped(categories_with(splits_frames, is_scenario),
                [](Category category) { return name_of(category); });
}

DecoderFacts decoder_facts(const Config& config) {
  const Parameters chip = read_parameters(config);
  return {chip.precision,
          chip.ocm * chip.cores_of_a_batch(),
          chip.most_read_rate(),
          chip.read_bandwidth,
          [chip](Precision precision) {
            return real(chip.cores * chip.pes() * chip.macs_per_pe) * chip.clock.real() /
                   cycles_per_mac(precision, chip);
          },
          ocm_share(chip, chip.resident_share)};
}

Forecast forecast(const Config& config, const Workload& workload) {
  const Parameters chip = read_parameters(config);
  double cycles = 0;
  Traffic traffic;
  for (const Job& job : jobs_of(workload)) {
    const Compiled compiled = compile(workload, job, chip, {});
    cycles += compiled.plan.cost * real(job.block.times);
    for (size_t region = 0; region < compiled.program.regions.size(); ++region)
      traffic.add(compiled.program, region, job.block.times);
  }
  return {cycles / chip.clock.real(),
          (traffic.ddr_read + traffic.ddr_written) * chip.batches_at_once()};
}

Machine gpnpu_machine() {
  Machine gpnpu("gpnpu", declared_parameters());
  gpnpu.categories = {kCategories.begin(), kCategories.end()};
  gpnpu.resources = {"clock",
                     "cores",
                     "array.rows",
                     "array.cols",
                     "array.macs_per_pe",
                     "array.lrm",
                     "ocm.size",
                     "ocm.banks",
                     "tile_dma.width",
                     "tile_dma.word=1",
                     "broadcast.width",
                     "ddr.read_bandwidth+ddr.write_bandwidth",
                     "ddr.shared_bandwidth",
                     "ddr.channels",
                     "multicore.link_bandwidth"};
  gpnpu.check_config = [](const Config& config) { read_parameters(config); };
  gpnpu.why_infeasible = [](const Config& config) {
    return read_parameters(config).silicon->infeasible;
  };
  gpnpu.die_of = [](const Config& config) { return read_parameters(config).silicon->die; };
  gpnpu.resolve = with_derived_values;
  gpnpu.run = run;
  gpnpu.run_steered = run_steered;
  gpnpu.run_scenario = run_scenario;
  gpnpu.categories_of = categories_of;
  gpnpu.decoder_facts = decoder_facts;
  gpnpu.forecast = forecast;
  gpnpu.weight_support = [](const Config& config) {
    return WeightSupport{true, sparsity_of_lanes(config), config.flag("ddr.decompression")};
  };
  return gpnpu;
}

}  // namespace

const Machine& machine() {
  static const Machine gpnpu = gpnpu_machine();
  return gpnpu;
}

}  // namespace npusim::gpnpu
