#pragma once

#include <vector>

#include "core/log.hpp"
#include "machines/cube/parameters.hpp"
#include "planning/walk.hpp"

namespace npusim::cube {

/// One operand's transfers between the cores and memory: one at every `period`-th tile, `times` in
/// all.
struct Traffic {
  Bytes per_core;  ///< Through each core's port.
  Bytes ddr;       ///< The bytes that miss the L2, summed over all cores.
  int64_t times = 1;
  int64_t period = 1;
  bool is_weights = false;
  /// The tensors that make up `ddr`. Each `size` counts one read or write of the tensor, not
  /// repeats.
  std::vector<Extent> tensors = {};
};

/// A tile's matrix product, in elements. It passes through L1 in `chunks` parts of its depth, and
/// each of those through L0A and L0B in `steps`.
struct Product {
  int64_t m = 0;
  int64_t n = 0;
  int64_t depth_bytes = 0;
  int64_t chunks = 1;
  int64_t steps = 1;
};

/// What the vector unit does to one tile. A pass is one operation on one element.
struct VectorWork {
  double passes = 0;
  int64_t instructions = 0;
};

/// Each of `cores` runs the same loop over `tiles`.
struct Kernel {
  int64_t cores = 1;
  int64_t tiles = 1;
  Product product;  ///< With m = 0 in a kernel for the vector unit alone.
  std::vector<Traffic> into_l1;
  Traffic into_ub;
  VectorWork vector;
  Traffic out;
  /// A recurrent layer runs all its tiles once for each time step (a turn), and the cores
  /// synchronize between turns. Later turns load `later_into_l1`, as the weights are then on the
  /// chip.
  int64_t turns = 1;
  std::vector<Traffic> later_into_l1;

  /// For an operator of the AI CPU, the seconds that it takes. The cores then only move its data.
  double cpu_time = 0;

  Bytes l2_in_use;
  std::optional<Alternative> runner_up;  ///< The next best tiling, where decisions are logged.

  /// For an operator that other kernels carry out by their addresses.
  static Kernel none() {
    Kernel kernel;
    kernel.tiles = 0;
    return kernel;
  }
  bool is_launched() const { return tiles > 0; }
  bool multiplies() const { return product.m > 0; }
  Bytes core_bytes() const { return sum_of(&Traffic::per_core) * cores; }
  Bytes sum_of(Bytes Traffic::*part) const {
    Bytes bytes = (into_ub.*part + out.*part) * turns;
    for (const Traffic& operand : into_l1) bytes += operand.*part;
    for (const Traffic& operand : later_into_l1) bytes += operand.*part * (turns - 1);
    return bytes;
  }
};

struct Program {
  std::vector<Kernel> kernels;
  int64_t slices = 1;  ///< Equal parts of the batch. All kernels run once for each.
  /// False for an independent kernel, and for a block that follows another.
  bool starts_a_network = true;
  Bytes l2_peak;
  Bytes resident_weights;  ///< Weights kept in the L2, in addition to `l2_peak`.

  Bytes core_bytes(size_t kernel) const { return kernels[kernel].core_bytes() * slices; }
};

}  // namespace npusim::cube
