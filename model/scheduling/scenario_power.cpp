#include "scheduling/scenario_power.hpp"

namespace npusim {
namespace {

/// Each begins after the one before it has ended.
using Spans = std::vector<std::pair<Cycles, Cycles>>;

/// Joins spans that overlap, or that lie no more than `gap` apart.
Spans joined(Spans spans, Cycles gap) {
  std::sort(spans.begin(), spans.end());
  Spans result;
  for (const auto& [start, end] : spans) {
    if (result.empty() || start > result.back().second + gap) result.emplace_back(start, end);
    result.back().second = std::max(result.back().second, end);
  }
  return result;
}

double cycles_of(const Spans& spans) {
  Cycles sum;
  for (const auto& [start, end] : spans) sum += end - start;
  return sum.real();
}

struct Awake {
  Spans cores;            ///< One core's after another's.
  Spans dram;             ///< While any core is.
  double with_a_job = 0;  ///< Cycles, summed over the cores.
};

/// For the jobs whose origin is at `since` or later.
Awake awake_in(const ScenarioRun& run, int64_t cores, Cycles since) {
  std::vector<Spans> stints(cores);
  for (const ScheduledJob& job : run.schedule.jobs) {
    if (job.origin < since) continue;
    for (const ScheduledJob::Stint& stint : job.stints) {
      for (const int64_t core : stint.cores) stints[core].emplace_back(stint.start, stint.end);
    }
  }
  Awake awake;
  for (Spans& own : stints) {
    awake.with_a_job += cycles_of(own);
    own = joined(std::move(own), run.scenario.waking);
    if (own.empty()) continue;
    // The schedule repeats, so its last pause lasts until its first job comes again.
    const Cycles again = own[0].first + run.scenario.cycles_in(run.schedule.horizon) - since;
    if (again <= own.back().second + run.scenario.waking)
      own.back().second = std::max(own.back().second, again);
    append(awake.cores, own);
  }
  awake.dram = joined(awake.cores, {});
  return awake;
}

/// Spreads a job's `millijoules` over its stints as they are spread over its run alone, in pieces
/// of at most `step` seconds.
void add_job(std::vector<Profile::Interval>& intervals, const ScheduledJob& job,
             const Profile& alone, Amounts millijoules, double step, Hertz clock) {
  const double working = seconds(job.busy() - job.waking(), clock);
  const Amounts scale = millijoules.over(alone.total());
  double done = 0;
  Amounts before;
  for (const ScheduledJob::Stint& stint : job.stints) {
    const double start = seconds(stint.awake, clock);
    const double length = seconds(stint.end - stint.awake, clock);
    const int64_t pieces = ceil_to_int(length / step);
    for (int64_t piece = 0; piece < pieces; ++piece) {
      const double each = length / real(pieces);
      done += each;
      const Amounts after = alone.until(alone.seconds() * done / working);
      intervals.push_back({start + real(piece) * each, start + real(piece + 1) * each,
                           (after - before) * scale * (1 / each)});
      before = after;
    }
  }
}

/// `on_chip` has the millijoules that a job of each stream switches.
Profile over_the_schedule(const ScenarioRun& run, const std::vector<double>& on_chip,
                          double millijoules_a_byte) {
  const ChipFacts& chip = run.scenario.chip;
  constexpr double pieces_of_a_window = 32;
  constexpr double most_pieces = 100'000;
  const Die& die = *chip.die;
  const Awake awake = awake_in(run, chip.cores, Cycles());
  const Amounts idle = die.draw_idle(die.voltage());
  const Amounts more = die.draw_awake(die.voltage()) - idle;
  const double end = std::max(
      run.schedule.horizon, awake.dram.empty() ? 0 : seconds(awake.dram.back().second, chip.clock));
  std::vector<Profile::Interval> intervals{{0, end, idle}};
  const auto add = [&](const Spans& spans, Amounts rate) {
    for (const auto& [from, to] : spans)
      intervals.push_back({seconds(from, chip.clock), seconds(to, chip.clock), rate});
  };
  add(awake.cores, {more.first / real(chip.cores), 0});
  add(awake.dram, {0, more.second});

  double busy = 0;
  for (const ScheduledJob& job : run.schedule.jobs) busy += seconds(job.busy(), chip.clock);
  const double step = std::max(die.technology().window / pieces_of_a_window, busy / most_pieces);
  for (const ScheduledJob& job : run.schedule.jobs)
    add_job(intervals, job, run.scenario.network_of(job.stream).course,
            {on_chip[job.stream], millijoules_a_byte * job.ddr.real()}, step, chip.clock);
  return Profile::overlay_of(intervals, end);
}

}  // namespace

ScenarioPower power_of(const ScenarioRun& run, const std::vector<TypicalJob>& typical,
                       const Throughput& second) {
  const ChipFacts& chip = run.scenario.chip;
  const Die& die = *chip.die;
  Duty duty{1, second.frames, die.voltage(), {}, second.dram};
  std::vector<double> on_chip;
  std::vector<double> core_seconds;  // Of one job.
  double busy = 0;
  double bytes = 0;
  for (size_t i = 0; i < typical.size(); ++i) {
    const CompiledScenario::Network& network = run.scenario.network_of(i);
    const Parts job =
        network.switching((typical[i].cycles - typical[i].waking) * real(network.team_size));
    add_parts(duty.switching, job, second.jobs[i]);
    on_chip.push_back(sum_of(job) / 1e9);
    core_seconds.push_back(typical[i].cycles * real(network.team_size) / chip.clock.real());
    busy += second.jobs[i] * core_seconds[i];
    bytes += second.jobs[i] * typical[i].ddr_bytes;
  }
  // The steady load, with the overlaps and the short pauses that the schedule showed.
  const Awake awake = awake_in(run, chip.cores, end_of_warm_up(run.scenario, run.schedule));
  const double share_a_cycle = busy / std::max(awake.with_a_job, 1.0);
  duty.awake = std::min(share_a_cycle * cycles_of(awake.cores) / real(chip.cores), 1.0);
  duty.dram_awake = std::min(share_a_cycle * cycles_of(awake.dram), 1.0);

  const double a_byte = bytes > 0 ? die.technology().dram.energy_of(second.dram) / 1e9 / bytes : 0;
  const double drawn = (die.draw_awake(duty.voltage) * Amounts{duty.awake, duty.dram_awake}).sum();
  ScenarioPower power{duty, {}, over_the_schedule(run, on_chip, a_byte)};
  for (size_t i = 0; i < typical.size(); ++i)
    power.millijoules_of_a_job.push_back(on_chip[i] + a_byte * typical[i].ddr_bytes +
                                         (busy > 0 ? drawn * core_seconds[i] / busy : 0));
  return power;
}

}  // namespace npusim
