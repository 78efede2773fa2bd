#pragma once

#include "machines/gpnpu/compiler/fusion.hpp"

namespace npusim::gpnpu {

/// Cuts the kernels into regions, and splits each over up to `cores` by its estimated cost and that
/// of the link. Gives the choices worth trying on the chip's link, after the best one for a very
/// fast link.
///
/// The choices are the best for each of a fixed set of links, never for the chip's own. Every link
/// thus picks from the same ones, and a slower link cannot stumble on a better choice.
std::vector<std::vector<FusedGroup>> fuse_and_split(const Conditions& conditions, int64_t cores,
                                                    const Graph& source, MappingMemory& memory);

}  // namespace npusim::gpnpu
