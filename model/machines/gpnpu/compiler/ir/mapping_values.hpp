// A mapping in the keys of a mapping file.
#pragma once

#include "machines/gpnpu/compiler/multicore/split.hpp"
#include "workloads/forced_mapping.hpp"

namespace npusim::gpnpu {

/// The keys that say where the positions go.
MappingValues spatial_values(const Mapping& mapping);
/// All keys but those of the split.
MappingValues values_of(const Mapping& mapping);
MappingValues values_of(const Split& split);

/// The keys that fix a mapping wholly, without those that the others imply.
MappingValues defining_values(const Mapping& mapping, const Split& split, const Kernel& lead,
                              const Parameters& chip);

}  // namespace npusim::gpnpu
