#pragma once

#include <vector>

#include "machines/gpnpu/compiler/ir/mapping.hpp"

namespace npusim::gpnpu {

/// The ways to spread a stationary kernel over the array that fit the LRM, with their costs.
std::vector<Choice> stationary_choices(const Conditions& conditions, const Group& group,
                                       Region& scratch);
/// The stationary mapping that needs the least LRM, whether or not it fits.
Mapping leanest_stationary_mapping(const Conditions& conditions, const Group& group);

bool build_stationary_region(const Conditions& conditions, const Group& group,
                             const Mapping& mapping, Region& region);

/// Among how many PEs one channel of a map must be cut, so that each has room to work.
int64_t parts_of_a_map(Bytes channel, const Parameters& chip);

/// As in "state in LRM, 8 heads at once, blocks of 16 tokens".
std::string describe_stationary(const Conditions& conditions, const Group& group,
                                const Mapping& mapping);

}  // namespace npusim::gpnpu
