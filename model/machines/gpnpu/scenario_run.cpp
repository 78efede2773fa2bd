#include "machines/gpnpu/scenario_run.hpp"

#include <map>

#include "machines/gpnpu/compiler/compile.hpp"
#include "machines/gpnpu/compiler/memory/kept_memory.hpp"
#include "machines/gpnpu/hardware/simulation.hpp"
#include "machines/gpnpu/program/events.hpp"
#include "machines/gpnpu/report/core_report.hpp"
#include "machines/gpnpu/report/power.hpp"
#include "machines/gpnpu/report/report.hpp"
#include "machines/gpnpu/trials.hpp"
#include "scheduling/simulate.hpp"

namespace npusim::gpnpu {
namespace {

class ScenarioCompiler {
 public:
  ScenarioCompiler(const Scenario& scenario, const Parameters& chip, Harness& harness)
      : compiled(scenario, {chip.clock, chip.cores, chip, &chip.silicon->die, chip.precision,
                            chip.ocm, chip.resident_weights, chip.sparsity}),
        scenario_(scenario),
        chip_(chip),
        harness_(harness) {
    for (const Scenario::Stream& stream : scenario.streams)
      keeps_.push_back(has_anything_to_keep(stream.workload));
    // What a stream can keep in the OCM depends on how far the others' programs reach.
    for (const bool keeps : {false, true}) {
      for (size_t i = 0; i < scenario.streams.size(); ++i) {
        if (keeps_[i] == keeps) compiled.streams[i].network = network_for(i);
      }
    }
    harness.name_steps(std::move(names_));
  }

  CompiledScenario compiled;
  std::vector<Program> programs;

 private:
  size_t network_for(size_t index) {
    const Scenario::Stream& stream = scenario_.streams[index];
    Parameters own = chip_;
    own.cores = chip_.splits_frames() ? count_of(compiled.streams[index].cores) : 1;
    const std::vector<size_t> neighbours = neighbours_of(index);
    // The weights that blocks keep do not stay beside another stream's buffers.
    if (!neighbours.empty() && stream.workload.has_blocks()) own.resident_weights = false;
    KeptFor time = keeps_[index] ? time_kept(index, neighbours, own) : KeptFor::no_time;
    if (compiled.idle_cores_forget) time = std::min(time, KeptFor::an_invocation);
    // A job that comes between a loop's turns would overwrite its weights.
    const bool loops_keep_weights = !compiled.can_be_preempted(index);
    const auto [known, is_new] =
        networks_.try_emplace({stream.workload.hash, own.cores, own.resident_weights, time,
                               loops_keep_weights && keeps_[index]},
                              compiled.networks.size());
    if (is_new) add_network(stream, own, time, loops_keep_weights);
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
             return programs[part.second.program].weights.buffer.end() + bytes > chip_.ocm;
           });
  }

  void add_network(const Scenario::Stream& stream, const Parameters& own, KeptFor time,
                   bool loops_keep_weights) {
    log_phase("compiling the stream " + quote(stream.name));
    CompiledScenario::Network& network = compiled.networks.emplace_back();
    Switching all;
    std::map<int64_t, Profile> courses;
    std::vector<Block> blocks;
    for (Job& job : jobs_of(stream.workload)) {
      blocks.push_back(job.block);
      if (!loops_keep_weights) job.weights = {};
      JobRun<Program> run{std::move(job)};
      std::optional<Statistics> trial;
      try {
        Compiled part = compile(stream.workload, run.job, own, {trials_on(harness_), time});
        network.kept = std::max(network.kept, part.chip->kept.size);
        run.program = std::move(part.program);
        if (harness_.may_skip()) trial = std::move(part.trial);
      } catch (const CannotRun& refusal) {
        throw CannotRun(refusal.diagnostic().at(stream.place));
      }
      JobSwitching did = add_part(std::move(run), std::move(trial), own, network);
      all += did.all;
      courses[blocks.back().number] = std::move(did.course);
    }
    network.finish(stream.workload, std::move(blocks), courses, compiled.chip);
    network.switching = [all, &chip = chip_](double core_cycles) {
      Switching job = all;
      job.core_cycles = core_cycles;
      return switching_energy_of(job, chip);
    };
  }

  JobSwitching add_part(JobRun<Program> run, std::optional<Statistics> trial, Parameters own,
                        CompiledScenario::Network& network) {
    const Program& program = run.program;
    own.cores = program.team_size();
    const Statistics alone =
        trial ? std::move(*trial) : harness_.simulate_aside(simulation_of(own, program));
    run.statistics = alone.repeated(run.job.block.times);
    CompiledScenario::Part part{programs.size(), names_.size(), program.end(), own.cores};
    for (int64_t rank = 0; rank < own.cores; ++rank) part.steps += program.of_rank(rank).steps();
    part.footprint = {program.rings.end() + program.weights.buffer.size, program.resident.size};
    // A loop's weights do not outlast their job.
    if (!own.resident_weights) part.footprint.working += std::exchange(part.footprint.weights, {});
    const Owned owned = cycles_of_a_batch(alone, own);
    part.owned.assign(owned.begin(), owned.end());
    part.events = count_events(program, own) * real(run.job.block.times);
    network.add(run.job.block, std::move(part), alone);
    append(names_, region_names(program, run.job.workload.graph));
    JobSwitching did = switching_of(run, own);
    programs.push_back(std::move(run.program));
    return did;
  }

  const Scenario& scenario_;
  const Parameters& chip_;
  Harness& harness_;
  std::vector<bool> keeps_;  ///< Whether each stream has blocks or state.
  /// By their hash, their team, whether their weights are resident, and what they keep.
  std::map<std::tuple<std::string, int64_t, bool, KeptFor, bool>, size_t> networks_;
  std::vector<std::string> names_;
};

}  // namespace

Result run_scenario(const Config& config, const Scenario& scenario, Harness& harness) {
  const Parameters chip = read_parameters(config);
  Scenario own = scenario;
  ScenarioCompiler compiler(own, chip, harness);
  const ScenarioRun run =
      simulate_schedule(compiler.compiled, own, harness, [&](Schedule& schedule) {
        return simulation_of(chip, compiler.compiled, compiler.programs, schedule);
      });
  Result result;
  describe_machine(result, chip);
  report_scenario(result, config, run);
  add_parts_of_waits(result, chip);
  if (chip.splits_frames()) add_link(result, config);
  add_silicon(result, config, chip);
  return result;
}

}  // namespace npusim::gpnpu
