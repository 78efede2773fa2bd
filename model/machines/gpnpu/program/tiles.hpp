// Which positions and channels each step of a region works on, in integers. Loops stay loops: a
// cut gives the origin and the extent of any of its parts, and no part is listed.
#pragma once

#include <algorithm>
#include <optional>

#include "core/arithmetic.hpp"

namespace npusim::gpnpu {

/// An axis of `size` positions, of which `count` parts finish those from `begin` up to `end`.
/// Neighbouring parts both hold `overlap` positions, and each finishes its half of them. The parts
/// are as equal as they can be, the longer ones first.
struct AxisCut {
  int64_t size = 1;
  int64_t begin = 0;
  int64_t end = 1;
  int64_t count = 1;
  int64_t overlap = 0;

  static AxisCut whole(int64_t size, int64_t count = 1, int64_t overlap = 0) {
    return {size, 0, size, count, overlap};
  }

  int64_t length() const { return end - begin; }
  /// The first position of the first part.
  int64_t origin() const { return begin - (begin > 0 ? overlap / 2 : 0); }
  /// The positions that all parts hold together, with the shared ones counted each time.
  int64_t held() const {
    return end + (end < size ? overlap - overlap / 2 : 0) - origin() + (count - 1) * overlap;
  }
  /// Of the longest part.
  int64_t extent() const { return ceil_div(held(), count); }
  /// From the origin of a longest part to that of the next part.
  int64_t step() const { return extent() - overlap; }
  /// How many parts, at the end, are one position shorter than `extent`.
  int64_t shorter() const { return extent() * count - held(); }

  int64_t extent_of(int64_t part) const { return extent() - (part < count - shorter() ? 0 : 1); }
  int64_t origin_of(int64_t part) const {
    return origin() + part * step() - std::max<int64_t>(part - (count - shorter()), 0);
  }
};

/// How a tile's positions lie on the PEs.
enum class TileLayout {
  maps,     ///< A pixel on each PE. The images and partitions of a tile lie side by side.
  list,     ///< `cols` are all positions of all images, and wind through the array.
  patches,  ///< A patch of pixels on each PE, with the partitions interleaved.
  blocks,   ///< As `Lanes` says. `rows` are those of all blocks, end to end, cut into lanes.
  /// `batch` are the sequences of all directions, cut over passes and partitions. `rows` are the
  /// time steps, cut into tiles. `cols` are the hidden units, cut over the rows of a partition.
  recurrence,
};

/// The pixels that a region's main tiles leave, or else all, cut into blocks of equal width. Blocks
/// lie one under another in lanes, which are bands of the array's columns.
struct Lanes {
  int64_t block_width = 1;
  int64_t width = 1;  ///< A block's, with its halo.
  int64_t per_partition = 1;
  int64_t blocks = 0;
  int64_t pixels = 0;  ///< Of each image, those that lie in blocks.
};

/// A run of tiles that are cut alike: one for each part of `batch`, `rows` and `cols`. All
/// partitions hold the same positions, and share out the channels.
struct TileSet {
  TileLayout layout = TileLayout::maps;
  AxisCut batch;
  AxisCut rows;
  AxisCut cols;

  int64_t partitions = 1;
  int64_t partition_rows = 1;  ///< The PEs of one image in one partition.
  int64_t partition_cols = 1;
  int64_t side_by_side = 1;  ///< How many of those lie across the array.
  int64_t patch_rows = 1;    ///< The patch of a map that each PE holds.
  int64_t patch_cols = 1;
  Lanes lanes = {};

  int64_t pixels_per_pe() const { return patch_rows * patch_cols; }
  int64_t count() const {
    if (layout == TileLayout::recurrence) return rows.count;
    if (layout == TileLayout::blocks) return rows.count / lanes.per_partition;
    return checked_mul(batch.count, rows.count * cols.count);
  }
};

/// What one core has of a region: from `begin` up to `end`, of the `size` along one axis.
struct CoreShare {
  /// The rows of a list are its positions, and the channels of an attention are its heads.
  enum class Axis { none, frames, images, rows, channels };

  Axis axis = Axis::none;
  int64_t size = 1;
  int64_t begin = 0;
  int64_t end = 1;

  int64_t length() const { return end - begin; }
};

/// How a tile gets the part of its halo that its own PEs do not hold.
enum class HaloSource {
  border,
  border_in_steps,  ///< The border is refilled, so it serves a halo of any width.
  dma,              ///< The first kernel's window arrives as channels, by rows or by taps.
};

/// What a region's chunks cut. Items are the tokens or the queries that pass a stationary operand.
enum class ChunkAxis { inputs, outputs, keys, time, items };

/// The coordinates of one core's part of a region, in one slice of one repeat.
struct Tiles {
  int64_t frames = 1;  ///< Runs of the graph that go through it together.
  /// The positions of one frame. A height of 1 makes them a list. A share of the rows includes the
  /// rows around it that are computed only to feed later windows.
  int64_t images = 1;
  int64_t height = 1;
  int64_t width = 1;
  CoreShare share;

  TileSet main;
  std::optional<TileSet> leftover;  ///< Packed tiles that run after those of `main`.
  HaloSource halo = HaloSource::border;
  ChunkAxis chunks = ChunkAxis::inputs;

  /// The heads of one frame, which passes and partitions share out.
  int64_t heads = 0;
  int64_t keys_per_chunk = 0;   ///< For each partition.
  int64_t items_per_chunk = 0;  ///< For each head.

  bool has_heads() const { return chunks == ChunkAxis::keys || chunks == ChunkAxis::items; }
  bool is_list() const { return height == 1; }
};

}  // namespace npusim::gpnpu
