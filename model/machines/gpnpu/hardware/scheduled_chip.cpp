// The GPNPU under the scheduler.
#include "machines/gpnpu/hardware/chip.hpp"
#include "machines/gpnpu/hardware/core.hpp"
#include "machines/gpnpu/hardware/simulation.hpp"
#include "scheduling/scheduler.hpp"

namespace npusim::gpnpu {
namespace {

/// The breakdown is the mean over the cores.
class ScheduledChip : public Chip, private ScheduledCores {
 public:
  ScheduledChip(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
                const CompiledScenario& scenario, const std::vector<Program>& programs,
                Schedule& schedule)
      : Chip(name, context, chip),
        programs_(programs),
        scheduler_(context, *this, scenario, schedule) {
    // Behind a job's own memory, each of its cores has room to save its OCM.
    for (const Program& program : programs)
      ddr_stride_ = std::max(ddr_stride_, program.ddr_size + chip.ocm * chip.cores);
    declare_breakdown(context, categories_with(chip.splits_frames(), true),
                      [this]() -> const std::vector<Owned>& { return ledger_; });
  }

  void run_job() override {
    scheduler_.run();
    std::vector<Cycles> sum(kOwners);
    for (int64_t number = 0; number < chip_.cores; ++number) {
      for (const Owned& step : core(number).stalls.steps())
        std::transform(sum.begin(), sum.end(), step.begin(), sum.begin(), std::plus<>());
    }
    const std::vector<Cycles> mean = scheduler_.mean_ledger(sum, static_cast<size_t>(Owner::idle));
    std::copy(mean.begin(), mean.end(), ledger_.emplace_back().begin());
  }
  std::optional<double> share_done() const override { return scheduler_.share_done(); }

 private:
  void start(const Order& order, const std::function<void()>& on_end) override {
    submit({&programs_[order.part.program], order.team, 0, ddr_stride_ * order.team[0], order.from,
            order.lost_weights, order.part.first_name, order.is_undisturbed},
           on_end);
  }
  Bookmark next_stop(int64_t number) const override { return core(number).sequencer.next_stop(); }
  void stop_at(int64_t number, Bookmark place) override { core(number).sequencer.stop_at(place); }
  Progress progress_of(int64_t number) const override {
    const Sequencer::Outcome& outcome = core(number).sequencer.outcome();
    return {real(core(number).array.executed.value()), core(number).streams.moved, outcome.reached,
            outcome.has_lost_weights_back};
  }

  const std::vector<Program>& programs_;
  Scheduler scheduler_;
  Bytes ddr_stride_;  ///< Between the cores' parts of DDR.
  std::vector<Owned> ledger_;
};

}  // namespace

Simulation simulation_of(const Parameters& chip, const CompiledScenario& scenario,
                         const std::vector<Program>& programs, Schedule& schedule) {
  return {chip.clock, DdrParameters(chip),
          [&](RunContext& context) {
            return std::make_unique<ScheduledChip>("chip", context, chip, scenario, programs,
                                                   schedule);
          },
          scenario.source.skips_ahead ? HUGE_VAL : 0};
}

}  // namespace npusim::gpnpu
