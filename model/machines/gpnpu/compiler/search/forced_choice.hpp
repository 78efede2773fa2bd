// The mapping of a region that a mapping file names.
#pragma once

#include "machines/gpnpu/compiler/multicore/split.hpp"
#include "machines/gpnpu/compiler/search/mapping_cache.hpp"
#include "workloads/forced_mapping.hpp"

namespace npusim::gpnpu {

/// The cheapest mapping that has the `wanted` values and fits the LRM. Refuses, at `place` and with
/// the cause, where there is none.
Choice forced_choice(const Share& share, const MappingValues& wanted, const std::string& place,
                     MappingCache& cache);

struct SplitChoice {
  Split split;
  Choice choice;
};

/// The choice with which tensors are placed, for each split over at most `cores` that the region
/// allows and that fits. Refuses likewise.
std::vector<SplitChoice> forced_choices(const Conditions& conditions, ShareCutter& cutter,
                                        const Group& group, int64_t cores,
                                        const ForcedRegion& region, MappingCache& cache);

}  // namespace npusim::gpnpu
