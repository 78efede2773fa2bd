#pragma once

#include <vector>

#include "machines/gpnpu/compiler/ir/mapping.hpp"

namespace npusim::gpnpu {

/// The ways to spread a recurrent kernel over the array that fit the LRM, with their costs.
std::vector<Choice> recurrent_choices(const Conditions& conditions, const Group& group,
                                      Region& scratch);
/// The recurrent mapping that needs the least LRM, whether or not it fits.
Mapping leanest_recurrent_mapping(const Conditions& conditions, const Group& group);

bool build_recurrent_region(const Conditions& conditions, const Group& group,
                            const Mapping& mapping, Region& region);

/// As in "128 units on 256 PEs, weights in LRM, 100 steps".
std::string describe_recurrence(const Kernel& kernel, const Mapping& mapping);

}  // namespace npusim::gpnpu
