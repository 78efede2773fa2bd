#pragma once

#include "results/result.hpp"
#include "workloads/scenario.hpp"

namespace npusim {

/// Says in a result which of its costs are a user's own, and which hold at an upper bound.
void add_caveats(Result& result, const Workload& workload);
void add_caveats(Result& result, const Scenario& scenario);

}  // namespace npusim
