#pragma once

#include "machines/gpnpu/compiler/search/fusion.hpp"

namespace npusim::gpnpu {

/// Cuts the kernels into regions, and splits each over up to `cores` by its estimated cost and that
/// of the link. Gives the best choice for each of kReferenceLinks, without repeats.
std::vector<std::vector<FusedGroup>> fuse_and_split(const Conditions& conditions, int64_t cores,
                                                    const Graph& source,
                                                    const ForcedRegions& forced,
                                                    MappingCache& memory);

}  // namespace npusim::gpnpu
