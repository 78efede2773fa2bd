#pragma once

#include "machines/gpnpu/activity.hpp"

namespace npusim::gpnpu {

/// What one core did in a batch, as far as it costs energy.
struct Switching {
  Activity array;
  Bytes ocm;
  Bytes edge;
  Bytes broadcast;
};

/// Adds energy, power and area to a result. Where the chip misses power.fps, power is at full
/// speed, and the result has a shortfall.
void add_power_and_area(Result& result, const Workload& workload, const Switching& switching,
                        const Parameters& chip);

}  // namespace npusim::gpnpu
