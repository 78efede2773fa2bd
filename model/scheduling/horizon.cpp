#include "scheduling/horizon.hpp"

namespace npusim {
namespace {

// How much is simulated where the user gives no horizon: at most a few seconds' worth.
constexpr double kMostJobsOfARound = 10'000;
constexpr double kMostScheduledJobs = 250'000;
constexpr double kMostScheduledEvents = 20e6;
constexpr int64_t kMostRounds = 32;
/// Within a user's horizon, the rounds in which the schedule may be seen to settle.
constexpr int64_t kMostWatchedRounds = 256;
/// The share of these limits to spend where the rates' common period is too long to simulate. No
/// part of a period is exact, so a longer one gains little.
constexpr double kShareForAPart = 0.2;

/// Estimates the events that a schedule takes to simulate.
class ScheduleCost {
 public:
  explicit ScheduleCost(const CompiledScenario& compiled)
      : compiled_(compiled), scenario_(compiled.source), chip_(compiled.chip), chains_(streams()) {
    std::vector<bool> loses_weights(compiled.networks.size());
    for (int64_t core = 0; core < chip_.cores; ++core) {
      const std::vector<Bytes> lost = compiled.residency_on(core).all_lost();
      for (size_t network = 0; network < lost.size(); ++network)
        loses_weights[network] = loses_weights[network] || !lost[network].zero();
    }
    for (size_t i = 0; i < streams(); ++i) add(i, loses_weights[compiled.streams[i].network]);
  }

  double in_full(double seconds) const { return sum_within(seconds, &JobEvents::in_full); }
  double skipping_blocks(double seconds) const {
    return sum_within(seconds, &JobEvents::skipping_blocks);
  }
  /// Takes time in proportion to the jobs.
  double skipping_jobs(double seconds) const {
    return sum_within(seconds, &JobEvents::undisturbed) + events_of_meetings(seconds);
  }

 private:
  struct JobEvents {
    double in_full = 0;
    double skipping_blocks = 0;
    double undisturbed = 0;  ///< Where whole jobs are skipped too.
  };
  /// All the jobs that one arrival brings.
  struct Chain {
    double seconds = 0;              ///< One after another.
    double events_if_disturbed = 0;  ///< Beyond the undisturbed ones.
    bool meets_itself = false;
  };

  size_t streams() const { return scenario_.streams.size(); }

  void add(size_t index, bool loses_weights) {
    const Scenario::Stream& stream = scenario_.streams[index];
    const CompiledScenario::Network& network = compiled_.network_of(index);
    const bool has_the_chip = compiled_.always_has_the_chip(index);
    JobEvents& job = jobs_.emplace_back(JobEvents{network.events, network.events, network.events});
    Chain& chain = chains_[scenario_.start_of_chain(index)];
    if (scenario_.skips_ahead && network.length > 1) {
      job.skipping_blocks = real(network.length);
      for (const auto& [number, part] : network.parts)
        job.skipping_blocks += has_the_chip ? 0 : part.events * disturbed_share(index, part);
      job.undisturbed = job.skipping_blocks;
    } else if (scenario_.skips_ahead && network.is_steady && !loses_weights) {
      job.undisturbed = 1;
      if (!has_the_chip) chain.events_if_disturbed += network.events * real(stream.jobs_a_period);
    }
    chain.seconds +=
        seconds(compiled_.waking + network.alone, chip_.clock) * real(stream.jobs_a_period);
    const bool has_a_sibling = any_of(scenario_.streams, [&](const Scenario::Stream& other) {
      return &other != &stream && stream.after && other.after == stream.after;
    });
    if (network.team_size < chip_.cores && (stream.count > 1 || has_a_sibling))
      chain.meets_itself = true;
  }

  /// A guess at the share of a block's runs that must be simulated, as another job could disturb
  /// them.
  double disturbed_share(size_t stream, const CompiledScenario::Part& part) const {
    const bool has_all_cores = compiled_.network_of(stream).team_size == chip_.cores;
    double share = 0;
    for (size_t i = 0; i < streams(); ++i) {
      const Scenario::Stream& other = scenario_.streams[i];
      const Cycles overlap =
          part.alone + (has_all_cores ? Cycles() : compiled_.network_of(i).alone);
      const double at_once = other.jobs_a_second() * seconds(overlap, chip_.clock);
      if (i != stream) share += at_once;
      if (i == stream && !has_all_cores && (at_once > 1 || other.jobs_a_period > 1)) share += 1;
    }
    return std::min(share, 1.0);
  }

  double sum_within(double seconds, double JobEvents::*kind) const {
    double sum = 0;
    for (size_t i = 0; i < streams(); ++i)
      sum += scenario_.jobs_within(seconds, scenario_.streams[i]) * (jobs_[i].*kind);
    return sum;
  }

  /// Of the chains that would meet another if all jobs ran one after another.
  double events_of_meetings(double seconds) const {
    std::vector<std::pair<double, size_t>> arrivals;
    for (size_t i = 0; i < streams(); ++i) {
      const Scenario::Stream& stream = scenario_.streams[i];
      const int64_t count =
          stream.after ? 0 : saturate(scenario_.jobs_within(seconds, stream)) / stream.count;
      for (int64_t n = 0; n < count; ++n)
        arrivals.emplace_back(stream.phase + real(n) / stream.rate, i);
    }
    std::sort(arrivals.begin(), arrivals.end());
    double events = 0;
    double busy_until = 0;
    for (size_t n = 0; n < arrivals.size(); ++n) {
      const double time = arrivals[n].first;
      const Chain& chain = chains_[arrivals[n].second];
      const bool meets_earlier = time < busy_until;
      busy_until = std::max(busy_until, time) + chain.seconds;
      const bool meets_later = n + 1 < arrivals.size() && arrivals[n + 1].first < busy_until;
      if (meets_earlier || meets_later || chain.meets_itself) events += chain.events_if_disturbed;
    }
    return events;
  }

  const CompiledScenario& compiled_;
  const Scenario& scenario_;
  const ChipFacts& chip_;
  std::vector<JobEvents> jobs_;  ///< Of each stream.
  std::vector<Chain> chains_;    ///< At the index of their first streams.
};

class HorizonChooser {
 public:
  HorizonChooser(CompiledScenario& compiled, Scenario& scenario)
      : compiled_(compiled),
        scenario_(scenario),
        chip_(compiled.chip),
        cost_(compiled),
        period_(scenario.common_period()) {}

  /// The horizon is the same whether or not the harness may skip.
  void choose(Harness& harness) {
    if (scenario_.horizon) {
      take_a_horizon_of(*scenario_.horizon);
      compiled_.must_skip_jobs = cost_.skipping_blocks(*scenario_.horizon) > real(limits::kEvents);
    } else if (is_quick(period_, 1)) {
      take_whole_periods();
    } else if (scenario_.jobs_within(period_) <= kMostScheduledJobs &&
               cost_.skipping_jobs(period_) <= kMostScheduledEvents) {
      compiled_.must_skip_jobs = true;
      take_whole_periods();
    } else {
      take_a_part_of_the_period();
    }
    compiled_.may_skip = scenario_.skips_ahead && harness.may_skip();
    compiled_.must_skip_jobs = compiled_.must_skip_jobs && compiled_.may_skip;
    const double seconds = compiled_.horizon.value_or(compiled_.round);
    harness.budget().spend(compiled_.may_skip ? events_within(seconds) : cost_.in_full(seconds),
                           "use a shorter horizon, lower counts or smaller workloads");
  }

 private:
  double events_within(double seconds) const {
    return compiled_.must_skip_jobs ? cost_.skipping_jobs(seconds) : cost_.skipping_blocks(seconds);
  }

  bool is_quick(double seconds, double share) const {
    return scenario_.jobs_within(seconds) <= share * kMostJobsOfARound &&
           events_within(seconds) <= share * kMostScheduledEvents;
  }

  /// On several cores a job may last longer than a period. A round then spans as many periods as
  /// the job, so that the cores' first filling does not look like a queue that grows.
  int64_t periods_of_a_round() const {
    Cycles longest;
    for (size_t i = 0; i < scenario_.streams.size(); ++i) {
      Cycles chain;
      for (std::optional<size_t> at = i; at; at = scenario_.streams[*at].after)
        chain += compiled_.network_of(*at).alone;
      longest = std::max(longest, chain);
    }
    return std::clamp<int64_t>(ceil_to_int(seconds(longest, chip_.clock) / period_), 1,
                               chip_.cores);
  }

  void take_whole_periods() {
    int64_t periods = periods_of_a_round();
    while (periods > 1 && !is_quick(period_ * real(periods), 1)) --periods;
    compiled_.round = period_ * real(periods);
    // Work that crosses the end of a round is not seen to repeat before the third.
    constexpr int64_t least_rounds = 3;
    const double rounds = std::min(kMostScheduledEvents / events_within(compiled_.round),
                                   kMostScheduledJobs / scenario_.jobs_within(compiled_.round));
    compiled_.most_rounds = std::clamp(saturate(rounds), least_rounds, kMostRounds);
  }

  void take_a_horizon_of(double seconds) {
    const int64_t periods = saturate(std::floor(seconds / period_ + 1e-9));
    const int64_t of_a_round = std::clamp<int64_t>(periods, 1, periods_of_a_round());
    compiled_.horizon = seconds;
    compiled_.round = period_ * real(of_a_round);
    compiled_.most_rounds = std::min(periods / of_a_round, kMostWatchedRounds);
  }

  void take_a_part_of_the_period() {
    double shortest = HUGE_VAL;
    for (const Scenario::Stream& stream : scenario_.streams)
      shortest = std::min(shortest, 1 / stream.rate);
    int64_t periods = 1;
    while (is_quick(shortest * real(periods + 1), kShareForAPart)) ++periods;
    const double part = std::min(shortest * real(periods), period_);
    take_a_horizon_of(part);
    // A slower stream then comes at the start, where it meets the others for longest.
    for (Scenario::Stream& stream : scenario_.streams) {
      if (part * stream.rate < 1 - 1e-6) stream.phase = 0;
    }
  }

  CompiledScenario& compiled_;
  Scenario& scenario_;
  const ChipFacts& chip_;
  ScheduleCost cost_;
  double period_;
};

}  // namespace

void choose_horizon(CompiledScenario& compiled, Scenario& scenario, Harness& harness) {
  HorizonChooser(compiled, scenario).choose(harness);
}

/// Busy-period analysis: the chip never idles while a job waits, so every job ends within the time
/// that all streams need when they arrive together, with whatever else arrives meanwhile.
std::optional<double> proved_latency(const CompiledScenario& scenario) {
  const ChipFacts& chip = scenario.chip;
  // Rows, lost weights and saved tensors would make a job's time depend on the jobs before it.
  if (chip.ddr.device || chip.keeps_weights) return std::nullopt;
  const std::vector<Scenario::Stream>& streams = scenario.source.streams;
  std::vector<double> work;
  double deadline = HUGE_VAL;
  for (size_t i = 0; i < streams.size(); ++i) {
    if (scenario.can_be_preempted(i)) return std::nullopt;
    const CompiledScenario::Network& network = scenario.network_of(i);
    // Each part may start within a cycle. Beside other jobs, its traffic also holds them up.
    const Cycles longest = scenario.waking + network.alone + Cycles(network.length) +
                           (network.team_size < chip.cores ? network.on_shared_buses : Cycles());
    work.push_back(seconds(longest, chip.clock) * real(streams[i].jobs_a_period));
    deadline = std::min(deadline, streams[i].deadline);
  }
  double busy = 0;
  for (int64_t turn = 0; turn < limits::kScenarioJobs && busy <= deadline; ++turn) {
    double arrived = 0;
    for (size_t i = 0; i < streams.size(); ++i)
      arrived += (std::floor(busy * streams[i].rate) + 1) * work[i];
    if (arrived <= busy) return busy;
    busy = arrived;
  }
  return std::nullopt;
}

}  // namespace npusim
