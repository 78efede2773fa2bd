// The task scheduler and the wiring.
#include "fabric/chip_model.hpp"
#include "machines/cube/hardware/core.hpp"
#include "machines/cube/hardware/l2.hpp"

namespace npusim::cube {
namespace {

/// Launches each kernel when all cores have finished the one before.
class Chip : public ChipModel {
 public:
  Chip(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
       const Program& program)
      : ChipModel(name),
        chip_(chip),
        program_(program),
        clock_(context.clock),
        l2_("l2", chip),
        probe_(context.probe("kernels")),
        finished_("finished cores", context.watchdog),
        steps_(step_of_kernel(program.kernels.size())) {
    for (int64_t index = 0; index < chip.cores; ++index) {
      Core& core = *cores_.emplace_back(std::make_unique<Core>(fmt::format("core{}", index).c_str(),
                                                               context, chip, index, finished_));
      context.connect(core.loads.socket, l2_.socket);
      context.connect(core.stores.socket, l2_.socket);
    }
    declare_statistics(context);
  }

  tlm::tlm_initiator_socket<>* memory_socket() override { return &l2_.ddr.socket; }

  void run_job() override {
    if (program_.starts_a_network) start_up();
    for (int64_t slice = 0; slice < program_.slices; ++slice) {
      for (size_t kernel = 0; kernel < program_.kernels.size(); ++kernel) run_kernel(kernel);
    }
  }

 private:
  void declare_statistics(RunContext& context) const {
    for (size_t i = 0; i < kCategories.size(); ++i) {
      context.declare_category(kCategories.at(i), [this, i] {
        return mapped(steps_, [&](const Activity& step) { return step.owned.at(i); });
      });
    }
    for (size_t pipe = 0; pipe < kPipes; ++pipe) {
      context.declare(
          *this, fmt::format("{}_busy", kCategories.at(pipe).name), Statistic::Unit::cycles,
          "This pipe works, whatever the others do", [this, pipe] {
            return mapped(steps_, [&](const Activity& step) { return step.busy.at(pipe); });
          });
    }
  }

  void start_up() {
    const sc_core::sc_time start = sc_core::sc_time_stamp();
    wait(clock_.of_seconds(chip_.start_time));
    end_step(kStartUpStep, start, 0);
  }

  void run_kernel(size_t index) {
    const Kernel& kernel = program_.kernels[index];
    run_turn(kernel, index, clock_.of_seconds(chip_.launch_time + kernel.cpu_time));
    if (kernel.turns == 1) return;
    Kernel later = kernel;
    later.into_l1 = kernel.later_into_l1;
    // Cores meet through a flag in the L2.
    for (int64_t turn = 1; turn < kernel.turns; ++turn)
      run_turn(later, index, clock_.span(chip_.l2_latency));
  }

  void run_turn(const Kernel& kernel, size_t index, const sc_core::sc_time& delay) {
    const sc_core::sc_time start = sc_core::sc_time_stamp();
    wait(delay);
    for (int64_t core = 0; core < kernel.cores; ++core) cores_[core]->launch(kernel);
    finished_.wait_for(finished_.value() + kernel.cores);
    const auto last = std::max_element(
        cores_.begin(), cores_.begin() + kernel.cores,
        [](const auto& a, const auto& b) { return a->finished_at() < b->finished_at(); });
    end_step(step_of_kernel(index), start, last - cores_.begin());
  }

  /// Books what one core did, and drops what the others did meanwhile.
  void end_step(size_t step, const sc_core::sc_time& start, int64_t counted_core) {
    steps_[step] +=
        mapped(cores_, [](const auto& core) { return core->take_activity(); })[counted_core];
    probe_.step_since(start, step);
  }

  const Parameters& chip_;
  const Program& program_;
  Clock clock_;
  L2 l2_;
  Probe probe_;
  Counter finished_;
  std::vector<std::unique_ptr<Core>> cores_;
  std::vector<Activity> steps_;
};

}  // namespace

Simulation simulation_of(const Parameters& chip, const Program& program) {
  return {chip.clock, chip.ddr, [&](RunContext& context) {
            return std::make_unique<Chip>("chip", context, chip, program);
          }};
}

double count_events(const Program& program) {
  double events = 0;
  for (const Kernel& kernel : program.kernels)
    events += real(kernel.cores) * real(kernel.tiles) * real(kernel.turns) *
              real(kernel.product.chunks) *
              real(4 + 2 * std::min(kernel.product.steps, kMostSimulatedSteps));
  return events * real(program.slices);
}

}  // namespace npusim::cube
