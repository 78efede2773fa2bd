#pragma once

#include "machines/gpnpu/compiler/cost/estimate.hpp"

namespace npusim::gpnpu {

/// A lower bound on `RegionEstimator::at_best` for a tiled region with plain tiles, which is far
/// quicker than building the region.
Estimate rough_bound(const Conditions& conditions, const Group& group, const Mapping& spatial);

/// A lower bound on any region in which the DMA loads each tap of the `lead` kernel's window.
double least_cycles_to_load_taps(const Conditions& conditions, const Kernel& lead);

}  // namespace npusim::gpnpu
