#pragma once

#include "fabric/harness.hpp"
#include "scheduling/scenario_report.hpp"

namespace npusim {

/// Chooses the horizon and simulates the schedule. `source` is the one that `compiled` refers to.
/// `build` makes a chip whose scheduler fills the schedule.
ScenarioRun simulate_schedule(CompiledScenario& compiled, Scenario& source, Harness& harness,
                              const std::function<Simulation(Schedule&)>& build);

}  // namespace npusim
