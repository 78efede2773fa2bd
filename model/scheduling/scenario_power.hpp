// The power of a scenario, from its schedule.
#pragma once

#include "scheduling/scenario_report.hpp"

namespace npusim {

/// What a scenario gets done in one second.
struct Throughput {
  std::vector<double> jobs;  ///< Of each stream.
  double frames = 0;
  DramUse dram;
};

struct ScenarioPower {
  Duty duty;  ///< Of one second.
  /// For a job of each stream: its switching, its share of DDR's energy by its bytes, and its share
  /// of what the chip and the DRAM draw while they are awake, by its time on the cores.
  std::vector<double> millijoules_of_a_job;
  Profile millijoules;  ///< Over the schedule.
};

ScenarioPower power_of(const ScenarioRun& run, const std::vector<TypicalJob>& typical,
                       const Throughput& second);

}  // namespace npusim
