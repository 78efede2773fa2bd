#include "machines/gpnpu/schedule.hpp"

namespace npusim::gpnpu {
namespace {

std::vector<double> mean_job_cycles(const CompiledScenario& scenario, const Schedule& schedule) {
  std::vector<double> cycles(scenario.streams.size());
  std::vector<double> finished(scenario.streams.size());
  for (const ScheduledJob& job : schedule.jobs) {
    if (!job.is_finished) continue;
    cycles[job.stream] += job.busy().real();
    ++finished[job.stream];
  }
  for (size_t i = 0; i < cycles.size(); ++i)
    cycles[i] = finished[i] > 0 ? cycles[i] / finished[i] : scenario.network_of(i).alone.real();
  return cycles;
}

}  // namespace

Cycles ScheduledJob::busy() const {
  Cycles sum;
  for (const Stint& stint : stints) sum += stint.end - stint.start;
  return sum;
}

Load load_of(const CompiledScenario& scenario, const Schedule& schedule, int64_t cores) {
  Load load;
  load.job_cycles = mean_job_cycles(scenario, schedule);
  for (size_t i = 0; i < scenario.streams.size(); ++i) {
    const int64_t team = scenario.network_of(i).program.team_size();
    const double at_once =
        scenario.source.streams[i].jobs_a_second() * load.job_cycles[i] / scenario.clock.real();
    load.by_stream.push_back(at_once * ratio(team, cores));
    load.chip += load.by_stream.back();
    const int64_t whole_teams = count_of(scenario.streams[i].cores) / team;
    load.busiest = std::max(load.busiest, at_once / real(whole_teams));
  }
  load.busiest = std::max(load.busiest, load.chip);
  for (const CompiledScenario::Stream& stream : scenario.streams) {
    const std::vector<int64_t>& set = stream.cores;
    double within = 0;
    for (size_t i = 0; i < scenario.streams.size(); ++i) {
      const std::vector<int64_t>& own = scenario.streams[i].cores;
      if (std::includes(set.begin(), set.end(), own.begin(), own.end()))
        within += load.by_stream[i];
    }
    load.busiest = std::max(load.busiest, within * ratio(cores, count_of(set)));
  }
  return load;
}

}  // namespace npusim::gpnpu
