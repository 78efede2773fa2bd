#pragma once

#include "machines/gpnpu/program.hpp"
#include "machines/jobs.hpp"

namespace npusim::gpnpu {

Result report(const Workload& workload, const Config& config, const Parameters& chip,
              const std::vector<JobRun<Program>>& runs);

}  // namespace npusim::gpnpu
