#pragma once

#include "machines/gpnpu/compiler/search/plan.hpp"

namespace npusim::gpnpu {

/// Turns the first core's program of a split plan into the team's. It adds the other cores'
/// regions and labels, what each core takes from the others, and the barriers. Nothing has an
/// address in the OCM yet.
void add_partners(const Plan& plan, Program& program);

}  // namespace npusim::gpnpu
