#pragma once

#include "machines/jobs.hpp"
#include "machines/npu/parameters.hpp"
#include "machines/npu/program/program.hpp"

namespace npusim::npu {

using Run = JobRun<Program>;

/// All but the power and the area.
Result report(const Workload& workload, const Parameters& chip, const std::vector<Run>& runs);

}  // namespace npusim::npu
