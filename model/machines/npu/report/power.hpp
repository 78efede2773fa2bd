#pragma once

#include "machines/npu/report/report.hpp"

namespace npusim::npu {

/// `rerun` gives `runs` their statistics on another chip.
void add_power(Result& result, const Workload& workload, const Parameters& chip,
               const std::vector<Run>& runs, const std::function<void(const Parameters&)>& rerun);

}  // namespace npusim::npu
