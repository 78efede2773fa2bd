#pragma once

#include "machines/gpnpu/compiler/search/plan.hpp"

namespace npusim::gpnpu {

/// Sets the plan's costs, for its regions run `repeats` times.
void estimate_costs(Plan& plan, int64_t repeats);

/// Of each region's first run, with its waits for weights and without the link.
std::vector<double> estimated_region_cycles(const Plan& plan);

/// Whether the weights of some region's several operators exceed their ring. The estimate takes
/// them to flow evenly, but the ring fills at one operator and runs dry at another. False where
/// so many weights would make a trial slow.
bool needs_a_trial_of_its_weights(const Plan& plan);

}  // namespace npusim::gpnpu
