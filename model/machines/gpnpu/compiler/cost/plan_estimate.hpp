#pragma once

#include "machines/gpnpu/compiler/search/plan.hpp"

namespace npusim::gpnpu {

/// Sets the plan's costs, for its regions run `repeats` times.
void estimate_costs(Plan& plan, int64_t repeats);

}  // namespace npusim::gpnpu
