// The task scheduler and the wiring.
#include <map>

#include "core/cache_key.hpp"
#include "fabric/chip_model.hpp"
#include "machines/cube/hardware/core.hpp"
#include "machines/cube/hardware/l2.hpp"

namespace npusim::cube {
namespace {

/// All that a kernel's time on flat DDR depends on.
CacheKey work_of(const Kernel& kernel) {
  KeyWriter work;
  const auto add_traffic = [&](const Traffic& traffic) {
    work.add(traffic.per_core.count(), traffic.ddr.count(), traffic.times, traffic.period);
  };
  const auto& [m, n, depth_bytes, chunks, steps] = kernel.product;
  work.add(kernel.cores, kernel.tiles, m, n, depth_bytes, chunks, steps, kernel.vector.passes,
           kernel.vector.instructions);
  add_traffic(kernel.into_ub);
  add_traffic(kernel.out);
  for (const Traffic& operand : kernel.into_l1) add_traffic(operand);
  return work.key();
}

/// Launches each kernel when all cores have finished the one before.
class Chip : public ChipModel {
 public:
  Chip(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
       const Program& program)
      : ChipModel(name),
        context_(context),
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
    const sc_core::sc_time start = time_now();
    hold_cores(kStartUpStep, clock_.of_seconds(chip_.start_time));
    probe_.step_since(start, kStartUpStep);
  }

  void hold_cores(size_t step, const sc_core::sc_time& delay) {
    const Cycles start = clock_.now();
    wait(delay);
    steps_[step].owned.at(static_cast<size_t>(Pipe::launch)) += clock_.now() - start;
  }

  void run_kernel(size_t index) {
    const Kernel& kernel = program_.kernels[index];
    if (!kernel.is_launched()) return;
    run_turn(kernel, index, clock_.of_seconds(chip_.launch_time + kernel.cpu_time));
    if (kernel.turns == 1) return;
    Kernel later = kernel;
    later.into_l1 = kernel.later_into_l1;
    // Cores meet through a flag in the L2.
    for (int64_t turn = 1; turn < kernel.turns; ++turn)
      run_turn(later, index, clock_.span(chip_.l2_latency));
  }

  void run_turn(const Kernel& kernel, size_t index, const sc_core::sc_time& delay) {
    const sc_core::sc_time start = time_now();
    hold_cores(step_of_kernel(index), delay);
    steps_[step_of_kernel(index)] +=
        context_.may_skip ? repeat_or_simulate(kernel) : simulate(kernel);
    probe_.step_since(start, step_of_kernel(index));
  }

  /// Runs a kernel, and gives the activity of the core that finished last.
  Activity simulate(const Kernel& kernel) {
    const auto activities = [this] {
      return mapped(cores_, [](const auto& core) { return core->activity(); });
    };
    const std::vector<Activity> before = activities();
    TileLoop loop(context_, kernel, activities);
    for (int64_t core = 0; core < kernel.cores; ++core) cores_[core]->launch(kernel, loop);
    finished_.wait_for(finished_.value() + kernel.cores);
    const auto last = std::max_element(
        cores_.begin(), cores_.begin() + kernel.cores,
        [](const auto& a, const auto& b) { return a->finished_at() < b->finished_at(); });
    Activity activity = (*last)->activity().since(before[last - cores_.begin()]);
    if (const auto& [cycles, skipped, bytes] = loop.skipped(); !cycles.zero()) {
      context_.traffic.add(time_now(), time_now() + clock_.span(cycles), bytes);
      wait(clock_.span(cycles));
      context_.skipped += cycles;
      activity += skipped[last - cores_.begin()];
    }
    return activity;
  }

  /// A kernel finds the chip idle and leaves it so. Equal kernels therefore run alike.
  Activity repeat_or_simulate(const Kernel& kernel) {
    const auto [entry, is_new] = known_.try_emplace(work_of(kernel));
    KnownRun& known = entry->second;
    const sc_core::sc_time start = time_now();
    if (is_new || known.time < context_.shortest_repeat) {
      const Totals::Counts before = context_.totals.read();
      const Activity activity = simulate(kernel);
      known = {start, time_now() - start, activity, context_.totals.read().since(before)};
      return activity;
    }
    wait(Clock::checked(known.time));
    context_.totals.add(known.counts);
    context_.traffic.add_like(known.start, start, time_now(), known.counts.bytes());
    // The repeat may span one cycle more or fewer, as it starts at another point within a cycle.
    const Cycles cycles = clock_.now() - clock_.cycles(start);
    context_.skipped += cycles;
    return {in_proportion(known.activity.owned, cycles), known.activity.busy};
  }

  struct KnownRun {
    sc_core::sc_time start;
    sc_core::sc_time time;
    Activity activity;
    Totals::Counts counts;
  };

  RunContext& context_;
  const Parameters& chip_;
  const Program& program_;
  Clock clock_;
  L2 l2_;
  Probe probe_;
  Counter finished_;
  std::vector<std::unique_ptr<Core>> cores_;
  std::vector<Activity> steps_;
  std::map<CacheKey, KnownRun> known_;
};

}  // namespace

Simulation simulation_of(const Parameters& chip, const Program& program) {
  return {
      chip.clock, chip.ddr,
      [&](RunContext& context) { return std::make_unique<Chip>("chip", context, chip, program); },
      count_events(program)};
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
