#pragma once

#include "machines/gpnpu/parameters.hpp"
#include "workloads/forced_mapping.hpp"

namespace npusim::gpnpu {

/// Refuses what a mapping file asks of a whole job, where the batch or the chip rules it out.
void check_forced_plan(const ForcedMapping& forced, const Workload& job, const Parameters& chip);

/// The cores that its widest region needs.
int64_t fewest_cores_for(const ForcedMapping& forced);

}  // namespace npusim::gpnpu
