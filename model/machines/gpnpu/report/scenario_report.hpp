#pragma once

#include "machines/gpnpu/report/power.hpp"
#include "machines/gpnpu/schedule.hpp"

namespace npusim::gpnpu {

struct ScenarioRun {
  const CompiledScenario& scenario;
  const std::vector<JobSwitching>& switching;  ///< Of one job of each network, when it runs alone.
  const Schedule& schedule;
  const Statistics& statistics;
};

Result report(const Config& config, const Parameters& chip, const ScenarioRun& run);

}  // namespace npusim::gpnpu
