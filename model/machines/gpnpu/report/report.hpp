#pragma once

#include "machines/gpnpu/report/power.hpp"

namespace npusim::gpnpu {

Result report(const Workload& workload, const Config& config, const Parameters& chip,
              const std::vector<JobRun<Program>>& runs, const Rerun& rerun);

// The parts of `report` that a scenario's report uses too.
std::vector<std::string> region_names(const Program& program, const Graph& graph);
void describe_machine(Result& result, const Parameters& chip);

}  // namespace npusim::gpnpu
