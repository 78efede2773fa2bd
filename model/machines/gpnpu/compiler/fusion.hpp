#pragma once

#include <vector>

#include "machines/gpnpu/compiler/mapping_memory.hpp"

namespace npusim::gpnpu {

struct FusedGroup {
  Group group;
  Mapping mapping;
};

/// Cuts the kernels into the regions with the least estimated cost. Refuses a kernel that fits the
/// LRM in no mapping; `source` names its operator.
std::vector<FusedGroup> fuse(const Conditions& conditions, const Graph& source,
                             MappingMemory& memory);

/// That least cost for the kernels from `begin` up to `end`, or infinity where one does not fit.
double fused_cost(const Conditions& conditions, int64_t begin, int64_t end, MappingMemory& memory);

}  // namespace npusim::gpnpu
