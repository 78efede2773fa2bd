#include "machines/gpnpu/scenario_run.hpp"

#include <map>

#include "machines/gpnpu/compiler/compile.hpp"
#include "machines/gpnpu/hardware/simulation.hpp"
#include "machines/gpnpu/report.hpp"
#include "machines/gpnpu/scenario_report.hpp"
#include "machines/gpnpu/trials.hpp"

namespace npusim::gpnpu {
namespace {

// How much is simulated where the user gives no horizon: at most a few seconds' worth.
constexpr double kMostJobsOfARound = 10'000;
constexpr double kMostScheduledEvents = 20e6;
constexpr int64_t kMostRounds = 8;
/// The share of that for a part of a longer period, which no length would make exact.
constexpr double kShareForAPart = 0.2;

class ScenarioCompiler {
 public:
  /// It may move a stream's phase, to bring it into the horizon.
  ScenarioCompiler(Scenario& scenario, const Parameters& chip, Harness& harness)
      : compiled{scenario, chip.clock}, scenario_(scenario), chip_(chip), harness_(harness) {
    for (const Scenario::Stream& stream : scenario.streams)
      compiled.streams.push_back({0, cores_of(stream)});
    for (size_t i = 0; i < scenario.streams.size(); ++i) {
      const Scenario::Stream& stream = scenario.streams[i];
      const int64_t team = chip.splits_frames() ? count_of(compiled.streams[i].cores) : 1;
      const auto [known, is_new] =
          networks_.try_emplace({stream.workload.hash, team}, compiled.networks.size());
      if (is_new) add_network(stream, team);
      compiled.streams[i].network = known->second;
    }
    choose_rounds();
    harness.name_steps(std::move(names_));
  }

  CompiledScenario compiled;
  std::vector<Switching> switching;  ///< Of one job of each network.

 private:
  std::vector<int64_t> cores_of(const Scenario::Stream& stream) const {
    if (stream.cores.empty()) return sequence<int64_t>(0, chip_.cores);
    if (stream.cores.back() >= chip_.cores)
      throw CannotRun(Diagnostic{
          "cannot-run",
          fmt::format("stream {} is bound to core {}, but the chip has {}", quote(stream.name),
                      stream.cores.back(), counted(chip_.cores, "core")),
          "", "cores are numbered from 0"}
                          .at(stream.place));
    return stream.cores;
  }

  void add_network(const Scenario::Stream& stream, int64_t team) {
    log_phase("compiling the stream " + quote(stream.name));
    Parameters own = chip_;
    own.cores = team;
    std::vector<JobRun<Program>> runs{{jobs_of(stream.workload).at(0)}};
    JobRun<Program>& run = runs[0];
    try {
      run.program = compile_and_choose(run.job.workload, own, harness_).program;
    } catch (const CannotRun& refusal) {
      throw CannotRun(refusal.diagnostic().at(stream.place));
    }
    own.cores = run.program.team_size();
    run.statistics = harness_.simulate_aside(simulation_of(own, run.program));
    Activity activity;
    for (int64_t rank = 0; rank < own.cores; ++rank) {
      for (const Activity& region : activities_of(run, rank, own, nullptr)) activity += region;
    }
    switching.push_back(switching_of(runs, activity, own));
    events_.push_back(count_events(run.program, own));
    const size_t first_name = names_.size();
    append(names_, region_names(run.program, run.job.workload.graph));
    compiled.networks.push_back(
        {std::move(run.program), run.statistics.cycles("cycles"), first_name});
  }

  double events_within(double seconds) const {
    double sum = 0;
    for (size_t i = 0; i < scenario_.streams.size(); ++i)
      sum += scenario_.jobs_within(seconds, scenario_.streams[i]) *
             events_[compiled.streams[i].network];
    return sum;
  }

  bool is_quick(double seconds, double share) const {
    return scenario_.jobs_within(seconds) <= share * kMostJobsOfARound &&
           events_within(seconds) <= share * kMostScheduledEvents;
  }

  void choose_rounds() {
    const double period = scenario_.common_period();
    if (scenario_.horizon) {
      compiled.round = *scenario_.horizon;
    } else if (is_quick(period, 1)) {
      take_whole_periods(period);
    } else {
      take_a_part_of(period);
    }
    harness_.budget().spend(events_within(compiled.round),
                            "use a shorter horizon, lower counts or smaller workloads");
  }

  /// On several cores a job may last longer than a period. A round then takes as many, so that the
  /// cores' first filling does not look like a queue that grows.
  void take_whole_periods(double period) {
    Cycles longest;
    for (size_t i = 0; i < scenario_.streams.size(); ++i) {
      Cycles chain;
      for (std::optional<size_t> at = i; at; at = scenario_.streams[*at].after)
        chain += compiled.network_of(*at).alone;
      longest = std::max(longest, chain);
    }
    int64_t periods =
        std::clamp<int64_t>(ceil_to_int(seconds(longest, chip_.clock) / period), 1, chip_.cores);
    while (!is_quick(period * real(periods), 1)) --periods;
    compiled.round = period * real(periods);
    compiled.most_rounds = std::clamp<int64_t>(
        saturate(kMostScheduledEvents / events_within(compiled.round)), 1, kMostRounds);
  }

  void take_a_part_of(double period) {
    double shortest = HUGE_VAL;
    for (const Scenario::Stream& stream : scenario_.streams)
      shortest = std::min(shortest, 1 / stream.rate);
    int64_t periods = 1;
    while (is_quick(shortest * real(periods + 1), kShareForAPart)) ++periods;
    compiled.round = std::min(shortest * real(periods), period);
    // A slower stream then comes at the start, where it meets the others for longest.
    for (Scenario::Stream& stream : scenario_.streams) {
      if (compiled.round * stream.rate < 1 - 1e-6) stream.phase = 0;
    }
  }

  Scenario& scenario_;
  const Parameters& chip_;
  Harness& harness_;
  std::map<std::pair<std::string, int64_t>, size_t> networks_;  ///< By hash and team.
  std::vector<std::string> names_;
  std::vector<double> events_;  ///< Of one job of each network.
};

}  // namespace

Result run_scenario(const Config& config, const Scenario& scenario, Harness& harness) {
  const Parameters chip = read_parameters(config);
  Scenario own = scenario;
  const ScenarioCompiler compiler(own, chip, harness);
  log_phase("simulating the schedule");
  Schedule schedule;
  const Statistics statistics = harness.simulate(simulation_of(chip, compiler.compiled, schedule));
  return report(config, chip, {compiler.compiled, compiler.switching, schedule, statistics});
}

}  // namespace npusim::gpnpu
