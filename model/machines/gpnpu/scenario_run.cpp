#include "machines/gpnpu/scenario_run.hpp"

#include <map>

#include "machines/gpnpu/compiler/compile.hpp"
#include "machines/gpnpu/core_report.hpp"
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
/// The share of these limits to spend where the rates' common period is too long to simulate. No
/// part of a period is exact, so a longer one gains little.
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
    count_events_of_jobs();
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

  /// Other networks overwrite the OCM, so state and what blocks hand on lie in DDR.
  void add_network(const Scenario::Stream& stream, int64_t team) {
    log_phase("compiling the stream " + quote(stream.name));
    Parameters own = chip_;
    own.cores = team;
    own.resident_weights = own.resident_weights && !stream.workload.has_blocks();
    CompiledScenario::Network& network = compiled.networks.emplace_back();
    switching.emplace_back();
    events_.emplace_back();
    Step whole;
    for (Job& job : jobs_of(stream.workload)) {
      whole.blocks.push_back(job.block);
      JobRun<Program> run{std::move(job)};
      try {
        run.program = compile_and_choose(run.job.workload, own, harness_).program;
      } catch (const CannotRun& refusal) {
        throw CannotRun(refusal.diagnostic().at(stream.place));
      }
      add_part(std::move(run), own, network);
    }
    network.route = stream.workload.steps.empty() ? std::vector{whole} : stream.workload.steps;
  }

  void add_part(JobRun<Program> run, Parameters own, CompiledScenario::Network& network) {
    own.cores = run.program.team_size();
    const Block block = run.job.block;
    const Statistics alone = harness_.simulate_aside(simulation_of(own, run.program));
    run.statistics = alone.repeated(block.times);
    Activity activity;
    for (int64_t rank = 0; rank < own.cores; ++rank) {
      for (const Activity& region : activities_of(run, rank, own, nullptr)) activity += region;
      network.steps += run.program.of_rank(rank).steps() * real(block.times);
    }
    switching.back() += switching_of(run, activity, own);
    events_.back()[block.number] = count_events(run.program, own) * real(block.times);

    CompiledScenario::Part& part = network.parts[block.number];
    part.first_name = names_.size();
    append(names_, region_names(run.program, run.job.workload.graph));
    part.program = std::move(run.program);
    part.alone = alone.cycles("cycles");
    part.owned = cycles_of_a_batch(alone, own);
    part.shared_traffic = alone.starting_with("memory.");
    part.shared_traffic.include("", alone.starting_with("chip.link."));
    network.length += block.times;
    network.team_size = std::max(network.team_size, own.cores);
    network.alone += part.alone * block.times;
  }

  /// A guess at the share of a part's runs that must be simulated, as another job could disturb
  /// them.
  double disturbed_share(size_t stream, const CompiledScenario::Part& part) const {
    const CompiledScenario::Network& network = compiled.network_of(stream);
    if (network.length == 1 || !scenario_.skips_ahead) return 1;
    const bool has_all_cores = network.team_size == chip_.cores;
    if (has_all_cores && !scenario_.preempts) return 0;
    double share = 0;
    for (size_t i = 0; i < scenario_.streams.size(); ++i) {
      const Scenario::Stream& other = scenario_.streams[i];
      const Cycles overlap = part.alone + (has_all_cores ? Cycles() : compiled.network_of(i).alone);
      const double at_once = other.jobs_a_second() * seconds(overlap, chip_.clock);
      if (i != stream) share += at_once;
      if (i == stream && !has_all_cores && (at_once > 1 || other.jobs_a_period > 1)) share += 1;
    }
    return std::min(share, 1.0);
  }

  void count_events_of_jobs() {
    for (size_t stream = 0; stream < scenario_.streams.size(); ++stream) {
      const CompiledScenario::Network& network = compiled.network_of(stream);
      double& events = events_of_a_job_.emplace_back(real(network.length - 1));
      for (const auto& [number, part] : network.parts)
        events +=
            events_[compiled.streams[stream].network].at(number) * disturbed_share(stream, part);
    }
  }

  double events_within(double seconds) const {
    double sum = 0;
    for (size_t i = 0; i < scenario_.streams.size(); ++i)
      sum += scenario_.jobs_within(seconds, scenario_.streams[i]) * events_of_a_job_[i];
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

  /// On several cores a job may last longer than a period. A round then spans as many periods as
  /// the job, so that the cores' first filling does not look like a queue that grows.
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
  std::vector<std::map<int64_t, double>> events_;  ///< Of each network's parts, in one job.
  std::vector<double> events_of_a_job_;  ///< Of each stream, without the parts that are skipped.
};

}  // namespace

Result run_scenario(const Config& config, const Scenario& scenario, Harness& harness) {
  const Parameters chip = read_parameters(config);
  Scenario own = scenario;
  const ScenarioCompiler compiler(own, chip, harness);
  log_phase("simulating the schedule");
  Schedule schedule;
  Statistics statistics;
  statistics.accumulate(harness.simulate(simulation_of(chip, compiler.compiled, schedule)));
  for (const CompiledScenario::Network& network : compiler.compiled.networks) {
    for (const auto& [number, part] : network.parts) {
      if (const int64_t times = schedule.skipped[&part]; times > 0)
        statistics.accumulate(part.shared_traffic.repeated(times));
    }
  }
  return report(config, chip, {compiler.compiled, compiler.switching, schedule, statistics});
}

}  // namespace npusim::gpnpu
