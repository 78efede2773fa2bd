#pragma once

#include <optional>
#include <vector>

#include "machines/gpnpu/compiler/kernel.hpp"

namespace npusim::gpnpu {

/// How a grid covers the array, tile after tile.
struct Tiling {
  int64_t tiles = 1;
  /// The array is cut into this many parts that hold the same positions and share out the depth.
  int64_t partitions = 1;
  int64_t partition_rows = 1;
  int64_t partition_cols = 1;
  double images = 1;  ///< On the array at once.
  double rows = 1;    ///< That one channel shifts through: all of them for maps.
  int64_t tiles_down = 1;
  int64_t tiles_across = 1;
};

/// For `frames` runs of the graph at once. Neighbouring tiles overlap by `margin`. Nothing where
/// the margin or the partitions leave no room.
std::optional<Tiling> tile(const Grid& grid, int64_t frames, int64_t partitions, Halo margin,
                           const Parameters& chip);

/// How many times an element is read on average, when tiles overlap by `halo`.
double overlap_factor(const Grid& grid, int64_t frames, const Tiling& tiling, Halo halo);

/// The numbers of partitions worth trying, rising, for work that has `depth` to share out.
std::vector<int64_t> partition_choices(const Grid& grid, int64_t frames, int64_t depth,
                                       const Parameters& chip);

/// Combines each of `values` across a block of PEs. At each doubling of the distance, neighbours
/// swap half of their values and add the other half.
Instructions fold_across(int64_t rows, int64_t cols, double values);

}  // namespace npusim::gpnpu
