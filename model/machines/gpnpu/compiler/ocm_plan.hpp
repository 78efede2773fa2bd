#pragma once

#include <optional>
#include <vector>

#include "machines/gpnpu/compiler/mapping.hpp"

namespace npusim::gpnpu {

// The OCM has three parts. From the bottom: tensors, by live range; rings for the running region's
// streams; and weights.

struct TensorPlacement {
  /// For each piece. Without one, a piece that crosses regions lives in DDR.
  std::vector<std::optional<Span>> spans;
  std::vector<Bytes> live;  ///< In each region.
  Bytes high_water;
  bool complete = true;  ///< Every piece that wanted a place has one.
};

/// Places as many pieces as fit in `capacity`, those that save the most DDR traffic first.
TensorPlacement place_tensors(const Conditions& conditions, const std::vector<Region>& regions,
                              Bytes capacity);

/// Marks the regions of each branch whose weights all fit in `room`.
void hold_branch_weights(std::vector<Region>& regions, Bytes room);

/// The most that rings may take.
Bytes ring_budget(const Parameters& chip);
/// An equal share of that for each of a region's transfers that go through DDR.
Bytes ring_share(const Conditions& conditions, const Region& region);
/// What they need of it.
Bytes ring_space(const Conditions& conditions, const std::vector<Region>& regions);

/// Gives all transfers their OCM addresses and streams, and the weights their buffer.
void assign_memory(const Conditions& conditions, const TensorPlacement& placement,
                   Program& program);

}  // namespace npusim::gpnpu
