#pragma once

#include "machines/jobs.hpp"
#include "machines/npu/parameters.hpp"
#include "machines/npu/program/program.hpp"

namespace npusim::npu {

using Run = JobRun<Program>;

std::vector<std::string> layer_names(const Program& program, const Graph& graph);
void describe(MachineSummary& machine, const Parameters& chip);
/// All but the power and the area.
Result report(const Workload& workload, const Parameters& chip, const std::vector<Run>& runs);

}  // namespace npusim::npu
