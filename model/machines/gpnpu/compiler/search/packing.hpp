// The tilings that compiler.packing adds to plain tiling.
//
//     a 40x40 map on 32x32 PEs      plain: 4 tiles      packed: 1 full tile, and 1 of leftovers
//     +--------------+---+          +------+ +-+        +------+   +-+-+-+--+
//     |              |   |          |      | | |        |      |   | | | |  |  the two strips,
//     |     main     | a |          +------+ +-+        | main |   |a|a|b|  |  cut into blocks
//     +--------------+   |          +------+ +-+        +------+   +-+-+-+--+
//     |      b       |   |          +------+ +-+
//     +--------------+---+
//
// Blocks lie one under another in lanes (bands of the array's columns), each with its halo on PEs
// of its own. Where they do not fill the array, further partitions share out their channels.
#pragma once

#include "machines/gpnpu/compiler/ir/mapping.hpp"

namespace npusim::gpnpu {

/// The few packed tilings of a group that promise most, each as a mapping with nothing cut finer
/// and the least that it could cost. None where even a full array would take `to_beat` cycles.
std::vector<Choice> packed_tilings(const Conditions& conditions, const Group& group,
                                   double to_beat);

}  // namespace npusim::gpnpu
