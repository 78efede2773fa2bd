#pragma once

#include "machines/hls/compiler/settings.hpp"
#include "machines/hls/design.hpp"
#include "machines/jobs.hpp"

namespace npusim::hls {

Result report(const Workload& workload, const Settings& settings,
              const std::vector<JobRun<Design>>& runs);

}  // namespace npusim::hls
