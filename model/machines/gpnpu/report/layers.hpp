#pragma once

#include "machines/gpnpu/report/activity.hpp"

namespace npusim::gpnpu {

/// Fills a result's layers, operators, phases and parts of `compute`, and gives the activity of
/// each job's regions, on all cores that work on one batch. A layer is a region, with any that only
/// continue its last operator, or a whole independent kernel.
std::vector<std::vector<Activity>> add_layers(Result& result, const Workload& workload,
                                              const Parameters& chip,
                                              const std::vector<JobRun<Program>>& runs);

}  // namespace npusim::gpnpu
