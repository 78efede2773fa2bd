#pragma once

#include "machines/gpnpu/compiler/search/plan.hpp"

namespace npusim::gpnpu {

/// Gives a plan's buffers their addresses. Refuses with CannotRun where the OCM is too small.
Program program_of(const Plan& plan, const Workload& workload);

}  // namespace npusim::gpnpu
