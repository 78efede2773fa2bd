#include "machines/gpnpu/compiler/search/finalists.hpp"

#include "core/errors.hpp"
#include "core/log.hpp"
#include "machines/gpnpu/compiler/explain.hpp"
#include "machines/gpnpu/compiler/memory/ddr_runs.hpp"
#include "machines/gpnpu/compiler/multicore/link_traffic.hpp"
#include "machines/gpnpu/compiler/plan_program.hpp"
#include "machines/gpnpu/program/events.hpp"

namespace npusim::gpnpu {
namespace {

/// A region's launch, and then its instructions or its edge's work, whichever is longer.
double least_cycles_of(const Region& region, const Parameters& chip) {
  if (region.is_idle()) return 0;
  const Loops& loops = region.loops;
  const bool has_leftovers = loops.leftover_tiles > 0;
  double issuing = 0;
  for (size_t i = 0; i < region.stages.size(); ++i) {
    const Stage& stage = region.stages[i];
    const Stage& other = has_leftovers ? region.leftover_stages[i] : stage;
    issuing += std::min(stage.issue_cycles(chip).total(), other.issue_cycles(chip).total()) *
               real(loops.occurrences(stage.cadence));
  }
  double crossing = 0;
  for (const auto* transfers : {&region.loads, &region.stores}) {
    for (const Transfer& transfer : *transfers)
      crossing += std::min(edge_cycles(transfer.edge, chip),
                           edge_cycles(transfer.edge_of(has_leftovers), chip)) *
                  real(loops.occurrences(transfer.cadence));
  }
  // Rounding carries a few cycles from one region into the next.
  constexpr double rounding = 4;
  return chip.launch_cycles + std::max(issuing, crossing) - rounding;
}

/// A lower bound on the program's cycles, by which a trial run that cannot win is left out.
double least_cycles(const Program& program, const Parameters& chip) {
  const LinkSpeed link = LinkSpeed::of(chip);
  double on_first_core = 0;
  Bytes shared_weights;
  for (const Region& region : program.regions) {
    on_first_core += (least_cycles_of(region, chip) + (region.signals ? link.latency : 0)) *
                     real(program.runs_of(region));
    if (region.weight_sharers > 1) shared_weights += program.weight_traffic(region);
  }
  return std::max(on_first_core, shared_weights.real() / chip.link_bytes_per_cycle());
}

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

/// The bytes that a program asks of a DRAM device, which count as many times as their strides make
/// them slower.
double dram_work_of(const Program& team, const Parameters& chip) {
  double bytes = 0;
  for (int64_t rank = 0; rank < team.team_size(); ++rank) {
    const Program& program = team.of_rank(rank);
    for (const Region& region : program.regions) {
      if (rank == 0 || rank >= region.weight_sharers)
        bytes += program.weights_from_ddr(region).real();
      for (const Stream& stream : region.streams) {
        if (!stream.crosses_link())
          bytes += stream.bytes.real() * slowdown_of(stream.strides, chip) *
                   real(program.runs_of(region));
      }
    }
  }
  return bytes;
}

/// A DRAM device is slow to simulate under much traffic. A plan is spared that trial if another on
/// as many cores is faster on a flat DDR, and asks hardly more of the device.
class FlatRound {
 public:
  FlatRound(const std::vector<Finalist>& finalists, const Parameters& chip, const Trials& trials)
      : finalists_(finalists), flat_(chip), trials_(trials), cycles_(finalists.size()) {
    flat_.device = nullptr;
    if (chip.device)
      work_ =
          mapped(finalists, [&](const Finalist& one) { return dram_work_of(one.program, chip); });
  }

  bool loses(size_t own) {
    if (work_.empty() || work_[own] < thresholds::kLongTrialTraffic.real()) return false;
    for (size_t other = 0; other < finalists_.size(); ++other) {
      const Program& rival = finalists_[other].program;
      const bool competes = other != own &&
                            rival.team_size() == finalists_[own].program.team_size() &&
                            work_[other] <= work_[own] * thresholds::kAlikeDramWork;
      if (competes && least_cycles(rival, flat_) <= cycles_of(own) &&
          std::pair(cycles_of(other), other) < std::pair(cycles_of(own), own))
        return true;
    }
    return false;
  }

 private:
  double cycles_of(size_t index) {
    std::optional<double>& cycles = cycles_[index];
    if (!cycles) cycles = trials_.run(flat_, finalists_[index].program).number("cycles");
    return *cycles;
  }

  const std::vector<Finalist>& finalists_;
  Parameters flat_;
  const Trials& trials_;
  std::vector<double> work_;  ///< Empty on a flat DDR.
  std::vector<std::optional<double>> cycles_;
};

/// Where the best plan is split and slow to simulate, the only rivals worth a trial are one-core
/// plans whose estimates come near it.
bool is_worth_a_long_trial(const Plan& plan, const Plan& best) {
  return !plan.is_split() && plan.cost < thresholds::kLongTrialRivals * best.cost;
}

}  // namespace

std::vector<Finalist> finalists_of(std::vector<Plan> plans, const Workload& job,
                                   const std::optional<Trials>& trials) {
  std::vector<Finalist> finalists;
  bool is_long_and_split = false;
  for (Plan& plan : plans) {
    if (is_long_and_split && !is_worth_a_long_trial(plan, finalists[0].plan)) continue;
    const Parameters& chip = plan.conditions.chip;
    Program program = program_of(plan, job);
    const double events = count_events(program, chip) * real(chip.batches_at_once());
    if (finalists.empty()) {
      if (trials) trials->admit(events);
      is_long_and_split = plan.is_split() && events > thresholds::kLongTrialEvents;
    }
    finalists.push_back({std::move(plan), std::move(program)});
    if (!trials || events > real(thresholds::kMostEventsOfATrial)) break;
  }
  return finalists;
}

Finalist fastest_of(std::vector<Finalist> finalists, const std::optional<Trials>& trials) {
  if (!trials || finalists.size() == 1) return std::move(finalists[0]);
  const Parameters& chip = finalists[0].plan.conditions.chip;
  // Splitting must never be slower than one core, so these trials use the real chip and compare
  // plain cycles.
  const bool is_exact = chip.cores_of_a_batch() > 1;
  const Parameters tried = is_exact ? chip : for_trials(chip, finalists);
  FlatRound flat_round(finalists, tried, *trials);
  double to_beat = HUGE_VAL;
  const auto try_out = [&](Finalist& finalist) {
    const double least = is_exact ? least_cycles(finalist.program, chip) : 0;
    if (least > to_beat) return Alternative{describe(finalist.plan) + ", at its bound", least};
    if (flat_round.loses(&finalist - finalists.data()))
      return Alternative{describe(finalist.plan), HUGE_VAL};
    Statistics run = trials->run(tried, finalist.program);
    const double cycles = run.number("cycles");
    if (tried.device == chip.device) finalist.trial = std::move(run);
    assert_law(cycles >= least, "a run took {} cycles, and its bound is {}", cycles, least);
    to_beat = std::min(to_beat, cycles);
    return Alternative{describe(finalist.plan), is_exact ? cycles : finalist.plan.cost_of(cycles)};
  };
  std::vector<Alternative> runs;
  std::transform(finalists.begin(), finalists.end(), std::back_inserter(runs), try_out);
  std::vector<size_t> order = sequence<size_t>(0, runs.size());
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return runs[a].estimate < runs[b].estimate; });
  if (runs[order[1]].estimate < HUGE_VAL)
    log_decision("plan", runs[order[0]], runs[order[1]], "cycles, by a trial run");
  return std::move(finalists[order[0]]);
}

}  // namespace npusim::gpnpu
