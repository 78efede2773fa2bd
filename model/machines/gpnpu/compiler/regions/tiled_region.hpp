#pragma once

#include "machines/gpnpu/compiler/ir/mapping.hpp"

namespace npusim::gpnpu {

/// Kernels with a position, or a patch of them, on each PE.
bool build_tiled_region(const Conditions& conditions, const Group& group, const Mapping& mapping,
                        Region& region);

}  // namespace npusim::gpnpu
