#pragma once

#include "machines/cube/report.hpp"

namespace npusim::cube {

/// Adds the tables of what was fused and what was not, and the savings where they were measured.
void add_fusion_report(Result& result, const Workload& workload, const std::vector<Run>& runs);

}  // namespace npusim::cube
