// How a tile's bytes lie in DDR, and what that costs on a device with rows.
#pragma once

#include "machines/gpnpu/compiler/ir/kernel.hpp"
#include "machines/gpnpu/compiler/ir/tiling.hpp"

namespace npusim::gpnpu {

/// What one transfer takes of a tensor.
struct TileView {
  const Grid& grid;
  const Tiling& tiling;
  bool is_list = false;  ///< Its positions wind through the array.
  int64_t depth = 1;     ///< Of the whole operand or result.
  Halo halo;
  /// Into how many parts the region's passes cut that depth, and then a tile's chunks.
  int64_t pass_cuts = 1;
  int64_t chunk_cuts = 1;
  double addresses = 0;  ///< Addresses computed at run time, in the whole region.
};

/// Inputs and outputs lie as the workload's file has them. Intermediate results lie with their
/// channels last, which gives a tile the longest runs.
Strides strides_of(const Piece& piece, const TileView& view, Bytes bytes);

/// How a stream goes through DDR.
struct DdrWalk {
  Strides strides;
  int64_t strip = 1;    ///< As Stream's.
  double slowdown = 1;  ///< Against a long stream, as a guess.
};

/// Where short runs would slow a device down and `room` in the OCM holds two strips, the DMA moves
/// whole strips, in one run each.
DdrWalk walk_of(const Transfer& transfer, Bytes room, const Parameters& chip);

/// A guess at how many times slower than one long stream the chip's DRAM serves these strides.
double slowdown_of(const Strides& strides, const Parameters& chip);

}  // namespace npusim::gpnpu
