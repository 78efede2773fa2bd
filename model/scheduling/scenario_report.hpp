#pragma once

#include "config/config.hpp"
#include "results/result.hpp"
#include "scheduling/schedule.hpp"

namespace npusim {

struct ScenarioRun {
  const CompiledScenario& scenario;
  Schedule schedule = {};
  Statistics statistics = {};
};

/// Fills a result whose `machine` is described already.
void report_scenario(Result& result, const Config& config, const ScenarioRun& run);

}  // namespace npusim
