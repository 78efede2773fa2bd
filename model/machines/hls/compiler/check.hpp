#pragma once

#include "config/config.hpp"
#include "graph/workload.hpp"
#include "results/check_report.hpp"

namespace npusim::hls {

CheckReport check(const Config& config, const Workload& workload);

}  // namespace npusim::hls
