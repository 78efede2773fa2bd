// The task scheduler, the wiring, and the harness that gives the chip its DDR.
#include "fabric/ddr.hpp"
#include "fabric/simulation.hpp"
#include "machines/cube/hardware/core.hpp"
#include "machines/cube/hardware/l2.hpp"
#include "machines/reporting.hpp"

namespace npusim::cube {
namespace {

/// Launches each kernel when all cores have finished the one before.
class Chip : public sc_core::sc_module {
 public:
  L2 l2;

  SC_HAS_PROCESS(Chip);
  Chip(const sc_core::sc_module_name& name, const Parameters& chip, const Program& program,
       Watchdog& watchdog)
      : sc_module(name),
        l2("l2", chip),
        chip_(chip),
        program_(program),
        finished_("finished cores", watchdog) {
    for (int64_t index = 0; index < chip.cores; ++index) {
      Core& core = *cores_.emplace_back(std::make_unique<Core>(fmt::format("core{}", index).c_str(),
                                                               chip, index, watchdog, finished_));
      core.loads.socket.bind(l2.socket);
      core.stores.socket.bind(l2.socket);
    }
    SC_THREAD(schedule);
  }

  const std::vector<KernelMeasurements>& kernels() const { return measured_; }
  bool finished() const { return slices_done_ == program_.slices; }

 private:
  void schedule() {
    measured_.resize(program_.kernels.size());
    if (program_.is_network) wait(Clock(chip_.clock).of_seconds(chip_.start_time));
    for (; !finished(); ++slices_done_) {
      for (size_t i = 0; i < measured_.size(); ++i) {
        const sc_core::sc_time start = sc_core::sc_time_stamp();
        measured_[i] += run(program_.kernels[i]);
        probe_.step_since(start, i);
      }
    }
  }

  KernelMeasurements run(const Kernel& kernel) {
    wait(Clock(chip_.clock).of_seconds(chip_.launch_time));
    for (int64_t index = 0; index < kernel.cores; ++index) cores_[index]->launch(kernel);
    finished_.wait_for(finished_.value() + kernel.cores);
    const auto last = std::max_element(
        cores_.begin(), cores_.begin() + kernel.cores,
        [](const auto& a, const auto& b) { return a->finished_at() < b->finished_at(); });
    return mapped(
        cores_, [](const auto& core) { return core->take_measurements(); })[last - cores_.begin()];
  }

  const Parameters& chip_;
  const Program& program_;
  Probe probe_{"kernels", Clock(chip_.clock)};
  Counter finished_;
  int64_t slices_done_ = 0;
  std::vector<std::unique_ptr<Core>> cores_;
  std::vector<KernelMeasurements> measured_;
};

}  // namespace

Measurements simulate(const Parameters& chip, const Program& program) {
  double events = 0;
  for (const Kernel& kernel : program.kernels)
    events += real(kernel.cores) * real(kernel.tiles) * real(kernel.product.chunks) *
              real(4 + 2 * std::min(kernel.product.steps, kMostSimulatedSteps));
  check_event_limit(events * real(program.slices),
                    "use a smaller batch or workload, or larger buffers");

  Simulation simulation;
  Chip hardware("chip", chip, program, simulation.watchdog());
  Ddr ddr("ddr", {chip.ddr_rate(), chip.ddr_rate(), chip.ddr_rate(), 0, chip.ddr_latency},
          Clock(chip.clock));
  hardware.l2.ddr.socket.bind(ddr.socket);
  simulation.run([&] { return hardware.finished(); });
  return {hardware.kernels(), ddr.moved(Direction::read), ddr.moved(Direction::write),
          ddr.busy(Direction::read) + ddr.busy(Direction::write)};
}

}  // namespace npusim::cube
