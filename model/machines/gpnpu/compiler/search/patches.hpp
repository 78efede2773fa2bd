// Tilings that hold a whole map at once, with a patch of several pixels on each PE. Its windows
// then need no halo, although the map may be larger than the array.
//
//     a 14x14 map on 27x27 PEs: 5x5 patches of 3x3 pixels, each on a cell of 5x5 PEs
//     +-----+-----+--
//     |abcde|abcde|       The PEs of a cell hold the same patch, and each is in another of 25
//     |fghij|fghij|       partitions. So partitions are one hop apart, and patches five.
//     | ... | ... |
#pragma once

#include "machines/gpnpu/compiler/ir/tiling.hpp"

namespace npusim::gpnpu {

/// The patch tilings that fill the array better than any with fewer partitions. `depth` is the
/// channels that partitions can share out.
/// A map that is too large for the LRMs is cut into `bands` of rows, which `overlap`.
/// Without `only_denser` it gives the others too, as a mapping file may ask for any.
std::vector<Tiling> patch_tilings(const Grid& grid, int64_t frames, int64_t bands, int64_t overlap,
                                  int64_t depth, const Parameters& chip, bool only_denser = true);

}  // namespace npusim::gpnpu
