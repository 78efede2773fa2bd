#pragma once

#include <vector>

#include "machines/gpnpu/compiler/mapping.hpp"

namespace npusim::gpnpu {

struct FusedGroup {
  Group group;
  Mapping mapping;
};

/// Cuts the kernels into the regions with the least estimated cost. Refuses a kernel that fits the
/// LRM in no mapping; `source` names its operator.
std::vector<FusedGroup> fuse(const Conditions& conditions, const Graph& source);

}  // namespace npusim::gpnpu
