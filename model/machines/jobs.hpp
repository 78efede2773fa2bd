// The one loop over a workload's jobs.
#pragma once

#include <utility>

#include "core/log.hpp"
#include "fabric/harness.hpp"
#include "io/text.hpp"
#include "results/result.hpp"
#include "workloads/workload.hpp"

namespace npusim {

/// A job with what a machine made of it.
template <typename Program>
struct JobRun {
  Job job;
  Program program = {};
  Statistics statistics = {};  ///< Of all its repetitions.
};

/// The order in which one invocation runs its jobs' `blocks`.
std::vector<Step> route_of(const Workload& workload, std::vector<Block> blocks);

/// The course of a whole invocation, from that of one run of each block.
Profile course_along(const std::vector<Step>& route, const std::map<int64_t, Profile>& blocks);

/// One run of a block.
struct RecordedBlock {
  Block block;
  Recording recording;
};

/// The recording of a whole invocation, with every repetition of its blocks. Refuses one that is
/// past the limits.
Recording recording_of(const Workload& workload, const std::vector<RecordedBlock>& blocks);

/// Of all of a job's repetitions: its twin's among the earlier `runs`, or else from
/// `simulate(job, program)`.
template <typename Program, typename Simulate>
Statistics statistics_of(const JobRun<Program>& run, const std::vector<JobRun<Program>>& runs,
                         Simulate simulate) {
  Statistics once =
      run.job.twin ? runs[*run.job.twin].statistics.of_a_twin() : simulate(run.job, run.program);
  if (run.job.block.times > 1) return once.repeated(run.job.block.times);
  return once;
}

/// Compiles every job before it simulates any, so that a refusal comes at once. `compile(job)`
/// gives a program, which may point into the job, and `simulate(job, program)` its statistics. Each
/// repetition of a block finds the chip idle and leaves it so, so one of them stands for all. Where
/// the harness may skip and `twins_run_alike`, a job also reuses the statistics of its twin, an
/// equal earlier job.
template <typename Compile, typename Simulate>
auto run_jobs(const Workload& workload, Harness& harness, Compile compile, Simulate simulate,
              bool twins_run_alike = true) {
  std::vector<JobRun<std::invoke_result_t<Compile, const Job&>>> runs;
  for (Job& job : jobs_of(workload)) {
    if (!harness.may_skip() || !twins_run_alike) job.twin.reset();
    runs.push_back({std::move(job)});
  }
  log_phase("compiling " + counted(count_of(runs), "job"));
  const auto say_done = [&](const char* done, const auto& run) {
    if (runs.size() > 1)
      log_progress([&] {
        return fmt::format("{} of {} jobs are {}", &run - runs.data() + 1, runs.size(), done);
      });
  };
  for (auto& run : runs) {
    run.program = compile(run.job);
    say_done("compiled", run);
  }
  log_phase("simulating " + counted(count_of(runs), "job"));
  const bool records_blocks = harness.records() && workload.has_blocks();
  std::vector<RecordedBlock> recorded;
  for (auto& run : runs) {
    run.statistics = statistics_of(run, runs, simulate);
    if (records_blocks) recorded.push_back({run.job.block, std::exchange(harness.recording(), {})});
    say_done("simulated", run);
  }
  if (records_blocks) harness.recording() = recording_of(workload, recorded);
  check_recording_size(harness.recording(), "use a smaller batch, or --end-nodes");
  return runs;
}

/// A result with the statistics, cycles and breakdown of jobs that run one after another.
template <typename Program>
Result summed(const std::vector<JobRun<Program>>& runs) {
  Result result;
  for (const auto& run : runs) result.statistics.accumulate(run.statistics);
  result.cycles = result.statistics.cycles("cycles");
  result.breakdown = result.statistics.breakdown();
  return result;
}

/// One repetition of a job.
template <typename Program>
BlockRun once(const JobRun<Program>& run) {
  const int64_t times = run.job.block.times;
  BlockRun one{run.statistics.breakdown(), run.statistics.bytes("memory.read_bytes") / times};
  for (auto& [name, cycles] : one.breakdown) cycles = cycles / times;
  return one;
}

}  // namespace npusim
