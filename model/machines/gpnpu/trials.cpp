#include "machines/gpnpu/trials.hpp"

#include "core/log.hpp"
#include "machines/gpnpu/compiler/compile.hpp"
#include "machines/gpnpu/compiler/explain.hpp"
#include "machines/gpnpu/hardware/simulation.hpp"
#include "machines/gpnpu/program/events.hpp"

namespace npusim::gpnpu {
namespace {

/// Trials use the flat DDR, which is quicker to simulate, unless some plan streams in short runs.
/// Long streams get the same rate from a device.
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

/// Where the best plan is split and slow to simulate, the only rivals worth a trial are one-core
/// plans whose estimates come near it.
bool is_worth_a_long_trial(const Plan& plan, const Plan& best) {
  constexpr double sure_gain = 1.7;
  return !plan.is_split() && plan.cost < sure_gain * best.cost;
}

}  // namespace

Finalist compile_and_choose(const Workload& workload, const Parameters& chip, Harness& harness) {
  std::vector<Finalist> finalists;
  bool is_long_and_split = false;
  for (Plan& plan : best_plans(workload, chip)) {
    if (is_long_and_split && !is_worth_a_long_trial(plan, finalists[0].plan)) continue;
    Program program = program_of(plan, workload);
    const double events = count_events(program, chip) * real(chip.batches_at_once());
    if (finalists.empty())
      harness.budget().spend(events, "use a smaller batch or workload, or a larger array or OCM");
    if (finalists.empty()) is_long_and_split = plan.is_split() && events > 1e6;
    finalists.push_back({std::move(plan), std::move(program)});
    // Trials of this length would take tens of seconds each.
    if (events > real(limits::kEvents) / 10) break;
  }
  if (finalists.size() == 1) return std::move(finalists[0]);
  // Splitting must never be slower than one core, so these trials use the real chip and compare
  // plain cycles.
  const bool is_exact = chip.cores_of_a_batch() > 1;
  const Parameters tried = is_exact ? chip : for_trials(chip, finalists);
  double to_beat = HUGE_VAL;
  const std::vector<Alternative> trials = mapped(finalists, [&](const Finalist& finalist) {
    const double least = is_exact ? least_cycles(finalist.program, chip) : 0;
    if (least > to_beat) return Alternative{describe(finalist.plan) + ", at its bound", least};
    const double cycles =
        harness.simulate_aside(simulation_of(tried, finalist.program)).number("cycles");
    assert_law(cycles >= least, "a run took {} cycles, and its bound is {}", cycles, least);
    to_beat = std::min(to_beat, cycles);
    return Alternative{describe(finalist.plan), is_exact ? cycles : finalist.plan.cost_of(cycles)};
  });
  std::vector<size_t> order = sequence<size_t>(0, trials.size());
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return trials[a].estimate < trials[b].estimate; });
  log_decision("plan", trials[order[0]], trials[order[1]], "cycles, by a trial run");
  return std::move(finalists[order[0]]);
}

}  // namespace npusim::gpnpu
