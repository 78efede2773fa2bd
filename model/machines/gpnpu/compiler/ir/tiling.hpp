// How positions lie on the array. A tile is what the array holds at one time. A partition is a part
// of the array; all partitions hold the same positions, and share out the channels.
#pragma once

#include <optional>
#include <vector>

#include "machines/gpnpu/compiler/ir/kernel.hpp"

namespace npusim::gpnpu {

/// Tiles, with the averages that `averaged` derives from their coordinates. Nothing in it depends
/// on PEs that stay idle, so a larger array can do whatever a smaller one can at no greater cost.
struct Tiling : TileSet {
  int64_t tiles = 1;
  int64_t ring_hops = 1;  ///< From a PE to its counterpart in the next partition.
  double patch_hops = 1;  ///< From one patch to the next.

  double share = 1;     ///< Of all positions, those that these tiles finish.
  double occupied = 1;  ///< PEs of one partition that hold a position, recomputed ones included.
  double images = 1;    ///< On the array at once.
  double blocks = 0;    ///< Parts of a packed tile, for each of which the DMA computes an address.

  /// Rows that cross the edge to give each PE one element, and the further rows for each row of
  /// halo.
  double edge_rows = 1;
  double edge_rows_per_halo = 0;
  /// Cuts for each row and for each column of positions. A halo is read again at every cut.
  double row_cuts = 0;
  double col_cuts = 0;

  const TileSet& coordinates() const { return *this; }
  double rows_for(Halo halo) const { return edge_rows + edge_rows_per_halo * real(halo.rows); }
  /// How many times an element is read on average.
  double reads_for(Halo halo) const {
    return (1 + row_cuts * real(halo.rows)) * (1 + col_cuts * real(halo.cols));
  }
};

/// The mean tile of a set that lies on `grid`.
Tiling averaged(const TileSet& set, const Grid& grid, const Parameters& chip);

/// Whole maps or parts of them, with `side_by_side` images or partitions across the array.
TileSet map_tiles(const AxisCut& batch, const AxisCut& rows, const AxisCut& cols,
                  int64_t partitions, int64_t side_by_side);
/// Positions that wind through the array.
TileSet list_tiles(const AxisCut& positions, int64_t partitions);

/// Plain tiling of `frames` runs of the graph. Maps keep their shape, and lie side by side where
/// they fit whole. Neighbouring tiles overlap by `margin`. A `least_tiles` above what the array
/// needs leaves some of its rows idle. Nothing where the margin or the partitions leave no room.
std::optional<Tiling> tile(const Grid& grid, int64_t frames, int64_t partitions, Halo margin,
                           const Parameters& chip, int64_t least_tiles = 1);

/// The numbers of partitions worth trying, rising, for work that has `depth` to share out.
std::vector<int64_t> partition_choices(const Grid& grid, int64_t frames, int64_t depth,
                                       const Parameters& chip);

/// Tiles of `room` that overlap by `margin` and cover `length`, or 0 where the margin takes all the
/// room. The outer edges of the first and last tile need none.
int64_t tiles_along(int64_t length, int64_t room, int64_t margin);

/// The cuts that a search tries: 1, 2, 3, 4, 6, 8, 12, ... and then `most` itself; 0 after that.
inline int64_t next_count(int64_t count, int64_t most) {
  if (count >= most) return 0;
  int64_t power = 1;
  while (2 * power <= count) power *= 2;
  return std::min(most, count < power + power / 2 ? power + power / 2 : 2 * power);
}

/// For each pixel of a patch, the hops that bring its halo past the PEs of other partitions.
double hops_between_patches(const Tiling& tiling, Halo halo);

/// Combines each of `values` across a block of PEs. At each doubling of the distance, neighbours
/// swap half of their values and add the other half.
Instructions fold_across(int64_t rows, int64_t cols, double values);
/// The same across `sharers` of a tiling's partitions.
Instructions fold_partitions(int64_t sharers, const Tiling& tiling, double values);

}  // namespace npusim::gpnpu
