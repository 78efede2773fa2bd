#pragma once

#include "config/config.hpp"
#include "results/check_report.hpp"
#include "workloads/workload.hpp"

namespace npusim::hls {

CheckReport check(const Config& config, const Workload& workload);

}  // namespace npusim::hls
