#pragma once

#include "machines/gpnpu/activity.hpp"

namespace npusim::gpnpu {

/// Fills a result's layers, operators and phases, and gives the activity of all layers together. A
/// layer is a region, with any that only continue its last operator, or a whole independent kernel.
Activity add_layers(Result& result, const Workload& workload, const Parameters& chip,
                    const std::vector<JobRun<Program>>& runs);

}  // namespace npusim::gpnpu
