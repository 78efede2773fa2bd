#pragma once

#include "machines/gpnpu/parameters.hpp"
#include "workloads/workload.hpp"

namespace npusim::gpnpu {

/// For how long no other workload overwrites the top of the OCM.
enum class KeptFor { no_time, an_invocation, ever };

/// The chip as one of a workload's jobs finds it. Part of the OCM may hold the state, what blocks
/// hand on, and the other blocks' weights, as far as these last no longer than `time`.
Parameters with_kept_memory(Parameters chip, const Workload& workload, const Job& job,
                            KeptFor time = KeptFor::ever);

bool has_anything_to_keep(const Workload& workload);

}  // namespace npusim::gpnpu
