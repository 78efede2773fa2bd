#include "machines/gpnpu/gpnpu.hpp"

#include "machines/gpnpu/compiler/compile.hpp"
#include "machines/gpnpu/hardware/simulation.hpp"
#include "machines/gpnpu/report.hpp"
#include "machines/reporting.hpp"

namespace npusim::gpnpu {
namespace {

Result run(const Config& config, const Workload& workload, Harness& harness) {
  const Parameters chip = read_parameters(config);
  const auto compile_job = [&](const Job& job) {
    Program program = compile(job.workload, chip);
    harness.budget().spend(count_events(program, chip),
                           "use a smaller batch or workload, or a larger array or OCM");
    return program;
  };
  const auto simulate_job = [&](const Job& job, const Program& program) {
    harness.name_steps(mapped(program.labels, [&](const RegionLabel& label) {
      return leading_name(job.workload.graph, label.nodes);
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
      {"clock", "cores", "array.rows", "array.cols", "array.macs_per_pe", "array.lrm", "ocm.size",
       "ocm.banks", "tile_dma.width", "broadcast.width", "ddr.read_bandwidth+ddr.write_bandwidth",
       "ddr.shared_bandwidth"},
      [](const Config& config) { read_parameters(config); },
      run};
  return gpnpu;
}

}  // namespace npusim::gpnpu
