#pragma once

#include "graph/workload.hpp"
#include "machines/gpnpu/parameters.hpp"
#include "results/result.hpp"

namespace npusim::gpnpu {

/// Adds energy, power and area to a result, from its cycles and bytes. `ocm_bytes` is what one
/// core's OCM moved in a batch.
void add_power_and_area(Result& result, const Workload& workload, Bytes ocm_bytes,
                        const Parameters& chip);

}  // namespace npusim::gpnpu
