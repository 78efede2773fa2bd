#pragma once

#include <vector>

#include "machines/gpnpu/compiler/ir/kernel.hpp"

namespace npusim::gpnpu {

/// Consecutive kernels that could form one region, with what follows from that for any mapping.
struct Group {
  struct Load {
    const Operand* operand = nullptr;
    const Part* part = nullptr;
    int64_t first_reader = 0;
    int64_t last_reader = 0;
    Halo halo;  ///< Needed around the tile's finished positions.
    /// The part of that which remains if the DMA loads the taps of the first kernel's window.
    Halo side_halo;
  };

  struct Result {
    PieceId piece = 0;
    int64_t producer = 0;
    int64_t last_reader = 0;  ///< Within the group.
    bool stored = false;
  };

  int64_t first = 0;
  int64_t last = 0;
  std::vector<Load> loads;
  std::vector<Result> results;
  /// Positions at a tile's edges that are computed only to feed later windows of the group.
  Halo margin;
  /// Each later kernel needs only the matching channels of the first, so the depth can be done in
  /// parts.
  bool divisible = true;
  int64_t depth = 1;  ///< The largest depth of any kernel or of its first operand.
  Bytes weights;
  Bytes saved_weights = {};
};

enum class Obstacle { none, hand_written, recurrence, branch, grid, arrangement };

/// What keeps kernel `next` from joining kernels `first` to `next - 1`, which must fit together.
Obstacle obstacle_to_joining(const KernelGraph& graph, int64_t first, int64_t next);

/// Fills `group` for the kernels `first` to `last`, both included. Reuses its vectors' memory.
void analyze(const KernelGraph& graph, int64_t first, int64_t last, Group& group);

}  // namespace npusim::gpnpu
