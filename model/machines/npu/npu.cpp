#include "machines/npu/npu.hpp"

#include "machines/dram_report.hpp"
#include "machines/npu/compiler/compile.hpp"
#include "machines/npu/hardware/simulation.hpp"
#include "machines/npu/report/power.hpp"
#include "machines/npu/report/totals.hpp"
#include "machines/npu/scenario_run.hpp"
#include "machines/npu/silicon/silicon.hpp"
#include "machines/reporting.hpp"
#include "technology/power_report.hpp"

namespace npusim::npu {
namespace {

/// On one core every frame finds the chip idle and leaves it so, and one may stand for all.
bool has_equal_frames(const Parameters& chip, const Harness& harness) {
  return harness.may_skip() && chip.cores == 1;
}

/// A job's whole batch. `simulate(frames)` runs so many of its frames.
template <typename Simulate>
Statistics of_the_batch(const Job& job, const Parameters& chip, const Harness& harness,
                        Simulate simulate) {
  const int64_t frames = job.workload.copies;
  if (frames == 1 || !has_equal_frames(chip, harness)) return simulate(frames);
  const Statistics one = simulate(1);
  if (!chip.device) return one.standing_for(frames);
  // The first frame finds a device's queues empty, so several stand for all.
  constexpr double margin = 20;
  const double enough =
      margin * chip.device->steady_seconds() / seconds(one.cycles("cycles"), chip.clock);
  int64_t some = std::clamp<int64_t>(ceil_to_int(enough), 1, frames);
  while (frames % some != 0) ++some;
  return (some == 1 ? one : simulate(some)).standing_for(frames / some);
}

Result run(const Config& config, const Workload& workload, Harness& harness) {
  const Parameters chip = read_parameters(config);
  const auto compile_job = [&](const Job& job) {
    Program program = compile(job.workload.graph, chip);
    const int64_t frames =
        has_equal_frames(chip, harness) && !chip.device ? 1 : job.workload.copies;
    harness.budget().spend(count_events(chip, program) * real(chip.cores * frames),
                           "use a smaller batch or workload, or a larger array or fallback.memory");
    return program;
  };
  const auto simulate_job = [&](const Job& job, const Program& program) {
    harness.name_steps(layer_names(program, job.workload.graph));
    return of_the_batch(job, chip, harness, [&](int64_t frames) {
      return harness.simulate(simulation_of(chip, program, frames));
    });
  };
  std::vector<Run> runs = run_jobs(workload, harness, compile_job, simulate_job);
  Result result = report(workload, chip, runs);
  add_dram(result, config, chip);
  add_power(result, workload, chip, runs, [&](const Parameters& other) {
    for (Run& one : runs)
      one.statistics = statistics_of(one, runs, [&](const Job& job, const Program& program) {
        return of_the_batch(job, other, harness, [&](int64_t frames) {
          return harness.simulate_aside(simulation_of(other, program, frames));
        });
      });
  });
  add_silicon(result, config, chip);
  return result;
}

CheckReport check(const Config& config, const Workload& workload) {
  const Parameters chip = read_parameters(config);
  CheckReport report;
  report.operators = mapped(workload.graph.nodes(), [](const Node& node) {
    return OperatorVerdict{node.name, std::string(node.op->name), Verdict::absorbed,
                           "it needs no work of its own"};
  });
  try {
    for (const Job& job : jobs_of(workload)) {
      const Program program = compile(job.workload.graph, chip);
      report.hardware_layers += hardware_layers_of(program) * job.block.times;
      for (const Layer& layer : program.layers) {
        const bool falls_back = layer.engine == Engine::fallback;
        for (const NodeId id : job.in_source(layer.nodes)) {
          report.operators[id].verdict = falls_back ? Verdict::host_only : Verdict::native;
          report.operators[id].reason = layer.why_it_falls_back;
        }
      }
    }
  } catch (const CannotRun& refusal) {
    report.findings.push_back(finding_of(refusal));
  }
  return report;
}

DecoderFacts decoder_facts(const Config& config) {
  const Parameters chip = read_parameters(config);
  return {Precision::int8, Bytes(std::max(chip.ocm, chip.banks * chip.bank_bytes())),
          chip.most_read_rate(), chip.read_bandwidth, [chip](Precision /*precision*/) {
            return real(chip.cores * peak_macs_of(chip)) * chip.clock.real();
          }};
}

Machine npu_machine() {
  Machine npu("npu", declared_parameters());
  npu.categories = {kCategories.begin(), kCategories.end()};
  npu.resources = {"clock",
                   "cores",
                   "array.channels",
                   "array.kernels",
                   "array.pixels",
                   "buffer.banks",
                   "fetch.width",
                   "output_stage.width",
                   "pooling.width",
                   "ocm.size",
                   "fallback.lanes+fallback.macs",
                   "hand_off.launch=2us",
                   "ddr.read_bandwidth+ddr.write_bandwidth",
                   "ddr.shared_bandwidth",
                   "ddr.channels"};
  npu.check_config = [](const Config& config) { read_parameters(config); };
  npu.why_infeasible = [](const Config& config) { return why_infeasible(read_parameters(config)); };
  npu.die_of = [](const Config& config) { return read_parameters(config).silicon->die; };
  npu.resolve = with_derived_values;
  npu.run = run;
  npu.check = check;
  npu.run_scenario = run_scenario;
  npu.categories_of = [](const Config& /*config*/, bool is_scenario) {
    return std::vector(
        kCategories.begin(),
        kCategories.begin() + (is_scenario ? kCategories.size() : kWorkingCategories));
  };
  npu.decoder_facts = decoder_facts;
  return npu;
}

}  // namespace

const Machine& machine() {
  static const Machine npu = npu_machine();
  return npu;
}

}  // namespace npusim::npu
