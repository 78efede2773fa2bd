#include "machines/gpnpu/scenario_run.hpp"

#include <map>

#include "machines/gpnpu/compiler/compile.hpp"
#include "machines/gpnpu/hardware/simulation.hpp"
#include "machines/gpnpu/report.hpp"
#include "machines/gpnpu/scenario_report.hpp"
#include "machines/gpnpu/trials.hpp"

namespace npusim::gpnpu {
namespace {

// How much is simulated where the user gives no horizon.
constexpr double kMostJobsOfARound = 256;
constexpr double kMostScheduledEvents = 20e6;
constexpr int64_t kMostRounds = 8;

class ScenarioCompiler {
 public:
  ScenarioCompiler(const Scenario& scenario, const Parameters& chip, Harness& harness)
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
    const size_t first_name = names_.size();
    append(names_, region_names(run.program, run.job.workload.graph));
    compiled.networks.push_back(
        {std::move(run.program), run.statistics.cycles("cycles"), first_name});
  }

  /// A round is the common period, or the longest part of it that is quick to simulate.
  void choose_rounds() {
    const std::vector<double> events = mapped(compiled.networks, [&](const auto& network) {
      return count_events(network.program, chip_);
    });
    const auto events_within = [&](double seconds) {
      double sum = 0;
      for (size_t i = 0; i < scenario_.streams.size(); ++i)
        sum += scenario_.jobs_within(seconds, scenario_.streams[i]) *
               events[compiled.streams[i].network];
      return sum;
    };
    const auto is_quick = [&](double seconds) {
      return scenario_.jobs_within(seconds) <= kMostJobsOfARound &&
             events_within(seconds) <= kMostScheduledEvents;
    };
    double shortest = HUGE_VAL;
    for (const Scenario::Stream& stream : scenario_.streams)
      shortest = std::min(shortest, 1 / stream.rate);
    const double period = scenario_.common_period();
    compiled.round = scenario_.horizon.value_or(period);
    if (!scenario_.horizon && !is_quick(period)) {
      int64_t periods = 1;
      while (is_quick(shortest * real(periods + 1))) ++periods;
      compiled.round = std::min(shortest * real(periods), period);
    }
    const double rounds =
        std::min(kMostScheduledEvents / events_within(compiled.round),
                 real(limits::kScenarioJobs) / scenario_.jobs_within(compiled.round));
    if (!scenario_.horizon && compiled.round == period)
      compiled.most_rounds = std::clamp<int64_t>(saturate(rounds), 1, kMostRounds);
    harness_.budget().spend(events_within(compiled.round),
                            "use a shorter horizon, lower counts or smaller workloads");
  }

  const Scenario& scenario_;
  const Parameters& chip_;
  Harness& harness_;
  std::map<std::pair<std::string, int64_t>, size_t> networks_;  ///< By hash and team.
  std::vector<std::string> names_;
};

}  // namespace

Result run_scenario(const Config& config, const Scenario& scenario, Harness& harness) {
  const Parameters chip = read_parameters(config);
  const ScenarioCompiler compiler(scenario, chip, harness);
  log_phase("simulating the schedule");
  Schedule schedule;
  const Statistics statistics = harness.simulate(simulation_of(chip, compiler.compiled, schedule));
  return report(config, chip, {compiler.compiled, compiler.switching, schedule, statistics});
}

}  // namespace npusim::gpnpu
