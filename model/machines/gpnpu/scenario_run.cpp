#include "machines/gpnpu/scenario_run.hpp"

#include <map>

#include "machines/gpnpu/compiler/compile.hpp"
#include "machines/gpnpu/compiler/memory/kept_memory.hpp"
#include "machines/gpnpu/hardware/simulation.hpp"
#include "machines/gpnpu/program/events.hpp"
#include "machines/gpnpu/report/core_report.hpp"
#include "machines/gpnpu/report/report.hpp"
#include "machines/gpnpu/report/scenario_report.hpp"
#include "machines/gpnpu/scenario_horizon.hpp"
#include "machines/gpnpu/trials.hpp"

namespace npusim::gpnpu {
namespace {

class ScenarioCompiler {
 public:
  ScenarioCompiler(const Scenario& scenario, const Parameters& chip, Harness& harness)
      : compiled{scenario, chip.clock}, scenario_(scenario), chip_(chip), harness_(harness) {
    compiled.waking = compiled.cycles_in(chip.idling().wake_seconds);
    compiled.idle_cores_forget = chip.idling().loses_memory();
    for (const Scenario::Stream& stream : scenario.streams) {
      compiled.streams.push_back({0, cores_of(stream)});
      keeps_.push_back(has_anything_to_keep(stream.workload));
    }
    // What a stream can keep in the OCM depends on how far the others' programs reach.
    for (const bool keeps : {false, true}) {
      for (size_t i = 0; i < scenario.streams.size(); ++i) {
        if (keeps_[i] == keeps) compiled.streams[i].network = network_for(i);
      }
    }
    harness.name_steps(std::move(names_));
  }

  CompiledScenario compiled;
  std::vector<JobSwitching> switching;  ///< Of one whole job of each network.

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

  size_t network_for(size_t index) {
    const Scenario::Stream& stream = scenario_.streams[index];
    Parameters own = chip_;
    own.cores = chip_.splits_frames() ? count_of(compiled.streams[index].cores) : 1;
    const std::vector<size_t> neighbours = neighbours_of(index);
    // The weights that blocks keep do not stay beside another stream's buffers.
    if (!neighbours.empty() && stream.workload.has_blocks()) own.resident_weights = false;
    KeptFor time = keeps_[index] ? time_kept(index, neighbours, own) : KeptFor::no_time;
    if (compiled.idle_cores_forget) time = std::min(time, KeptFor::an_invocation);
    const auto [known, is_new] = networks_.try_emplace(
        {stream.workload.hash, own.cores, own.resident_weights, time}, compiled.networks.size());
    if (is_new) add_network(stream, own, time);
    return known->second;
  }

  /// The other streams that may run on one of its cores.
  std::vector<size_t> neighbours_of(size_t stream) const {
    std::vector<size_t> neighbours;
    for (size_t other = 0; other < scenario_.streams.size(); ++other) {
      if (other != stream && compiled.share_a_core(stream, other)) neighbours.push_back(other);
    }
    return neighbours;
  }

  /// For how long the top of the OCM is safe from other jobs.
  KeptFor time_kept(size_t stream, const std::vector<size_t>& neighbours,
                    const Parameters& own) const {
    if (scenario_.can_preempt(stream, stream)) return KeptFor::no_time;
    if (neighbours.empty()) return KeptFor::ever;
    // Beside other streams, a job takes whichever core is free, and the data would not follow it.
    const bool moves = compiled.streams[stream].cores.size() > 1;
    const Workload& workload = scenario_.streams[stream].workload;
    const std::vector<Job> jobs = jobs_of(workload);
    const auto size_for = [&](KeptFor time) {
      Bytes most;
      for (const Job& job : jobs)
        most = std::max(most, with_kept_memory(own, workload, job, time).kept.size);
      return most;
    };
    const Bytes for_ever = size_for(KeptFor::ever);
    if (!moves && !any_of(neighbours, [&](size_t other) { return reaches_top(other, for_ever); }))
      return KeptFor::ever;
    const Bytes for_a_job = size_for(KeptFor::an_invocation);
    const bool clashes = any_of(neighbours, [&](size_t other) {
      const bool preempts = scenario_.can_preempt(other, stream);
      const bool has_weights_there =
          chip_.resident_weights && !scenario_.streams[other].workload.has_blocks();
      return (preempts && moves) ||
             ((preempts || has_weights_there) && reaches_top(other, for_a_job));
    });
    return clashes ? KeptFor::no_time : KeptFor::an_invocation;
  }

  /// Whether a stream may use any of the OCM's highest `bytes`.
  bool reaches_top(size_t stream, Bytes bytes) const {
    return keeps_[stream] || any_of(compiled.network_of(stream).parts, [&](const auto& part) {
             return part.second.program.weights.buffer.end() + bytes > chip_.ocm;
           });
  }

  void add_network(const Scenario::Stream& stream, const Parameters& own, KeptFor time) {
    log_phase("compiling the stream " + quote(stream.name));
    CompiledScenario::Network& network = compiled.networks.emplace_back();
    Switching all;
    std::map<int64_t, Profile> courses;
    std::vector<Block> blocks;
    for (Job& job : jobs_of(stream.workload)) {
      blocks.push_back(job.block);
      JobRun<Program> run{std::move(job)};
      try {
        Compiled part = compile(stream.workload, run.job, own, {trials_on(harness_), time});
        network.kept = std::max(network.kept, part.chip->kept.size);
        run.program = std::move(part.program);
      } catch (const CannotRun& refusal) {
        throw CannotRun(refusal.diagnostic().at(stream.place));
      }
      JobSwitching did = add_part(std::move(run), own, network);
      all += did.all;
      courses[blocks.back().number] = std::move(did.course);
    }
    network.route = route_of(stream.workload, std::move(blocks));
    switching.push_back({all, course_along(network.route, courses)});
    // One refresh more or less then changes a job's time by 0.2% at most.
    constexpr double least_refreshes = 500;
    network.is_steady =
        !chip_.device || seconds(network.alone, chip_.clock) >=
                             least_refreshes * real(chip_.device->rfc) * chip_.device->period;
  }

  JobSwitching add_part(JobRun<Program> run, Parameters own, CompiledScenario::Network& network) {
    own.cores = run.program.team_size();
    const Block block = run.job.block;
    const Statistics alone = harness_.simulate_aside(simulation_of(own, run.program));
    run.statistics = alone.repeated(block.times);
    for (int64_t rank = 0; rank < own.cores; ++rank)
      network.steps += run.program.of_rank(rank).steps() * real(block.times);
    JobSwitching did = switching_of(run, own);

    CompiledScenario::Part& part = network.parts[block.number];
    part.events = count_events(run.program, own) * real(block.times);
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
    network.events += part.events;
    network.written += alone.bytes("memory.written_bytes") * block.times;
    for (const char* bus : {"memory.read_busy", "memory.write_busy", "chip.link.busy"})
      network.on_shared_buses += alone.has(bus) ? alone.cycles(bus) * block.times : Cycles();
    return did;
  }

  const Scenario& scenario_;
  const Parameters& chip_;
  Harness& harness_;
  std::vector<bool> keeps_;  ///< Whether each stream has blocks or state.
  /// By their hash, their team, whether their weights are resident, and what they keep.
  std::map<std::tuple<std::string, int64_t, bool, KeptFor>, size_t> networks_;
  std::vector<std::string> names_;
};

}  // namespace

Result run_scenario(const Config& config, const Scenario& scenario, Harness& harness) {
  const Parameters chip = read_parameters(config);
  Scenario own = scenario;
  ScenarioCompiler compiler(own, chip, harness);
  choose_horizon(compiler.compiled, own, chip, harness);
  log_phase("simulating the schedule");
  Schedule schedule;
  Statistics statistics;
  statistics.accumulate(harness.simulate(simulation_of(chip, compiler.compiled, schedule)));
  check_recording_size(harness.recording(), "use a shorter horizon or smaller workloads");
  for (const CompiledScenario::Network& network : compiler.compiled.networks) {
    for (const auto& [number, part] : network.parts) {
      if (const int64_t times = schedule.skipped[&part]; times > 0)
        statistics.accumulate(part.shared_traffic.repeated(times));
    }
  }
  return report(config, chip, {compiler.compiled, compiler.switching, schedule, statistics});
}

}  // namespace npusim::gpnpu
