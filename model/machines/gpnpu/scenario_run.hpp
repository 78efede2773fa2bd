#pragma once

#include "config/config.hpp"
#include "fabric/harness.hpp"
#include "results/result.hpp"
#include "workloads/scenario.hpp"

namespace npusim::gpnpu {

/// Compiles each stream's workload as for a run of its own, and then schedules all their jobs on
/// one simulated chip.
Result run_scenario(const Config& config, const Scenario& scenario, Harness& harness);

}  // namespace npusim::gpnpu
