#pragma once

#include <optional>
#include <vector>

#include "machines/gpnpu/compiler/ir/mapping.hpp"

namespace npusim::gpnpu {

// The OCM has three parts. From the bottom: tensors, by live range; rings for the running region's
// streams; and weights. Above those may lie what is kept from one job to the next.

struct TensorPlacement {
  /// Each piece's place in the OCM. A piece that has none and crosses regions lives in DDR.
  std::vector<std::optional<Span>> spans;
  std::vector<Bytes> live;     ///< In each region.
  std::vector<Bytes> carried;  ///< Into each region, from those before it.
  Bytes high_water;
  bool complete = true;  ///< Every piece that wanted a place has one.
};

/// Places as many pieces as fit in `capacity`, those that save the most DDR traffic first.
/// `held` is the share of each that one OCM holds. All cores of a team use the same addresses.
TensorPlacement place_tensors(const Conditions& conditions, const std::vector<Region>& regions,
                              const std::vector<double>& held, Bytes capacity);

/// Marks the regions of each branch whose weights all fit in `room`.
void hold_branch_weights(std::vector<Region>& regions, Bytes room);

inline Bytes ocm_share(const Parameters& chip, double share) {
  return Bytes(saturate(std::floor(chip.ocm.real() * share)));
}

/// The most that rings may take.
Bytes ring_budget(const Parameters& chip);
/// An equal share of `ring_budget` for each of a region's transfers through DDR or the link.
Bytes ring_share(const Conditions& conditions, const Region& region);

/// Calls `visit(transfer, writes)`.
template <typename AnyRegion, typename Visit>
void for_each_transfer(AnyRegion& region, Visit visit) {
  for (auto& transfer : region.loads) visit(transfer, false);
  for (auto& transfer : region.broadcasts) visit(transfer, false);
  for (auto& transfer : region.stores) visit(transfer, true);
}

constexpr int64_t kAlignment = 64;
inline Bytes aligned(Bytes size) { return Bytes(round_up(size.count(), kAlignment)); }
inline Bytes part_of(Bytes whole, double share) {
  return share == 1 ? whole : Bytes(std::max<int64_t>(ceil_to_int(whole.real() * share), 1));
}

}  // namespace npusim::gpnpu
