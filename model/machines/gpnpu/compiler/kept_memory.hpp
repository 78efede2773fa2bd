#pragma once

#include "graph/workload.hpp"
#include "machines/gpnpu/parameters.hpp"

namespace npusim::gpnpu {

/// The chip as one of a workload's jobs finds it, where the workload has the chip to itself. Part
/// of the OCM may then hold the state, what blocks hand on, and the other blocks' resident weights.
Parameters with_kept_memory(Parameters chip, const Workload& workload, const Job& job);

}  // namespace npusim::gpnpu
