#pragma once

#include <vector>

#include "machines/gpnpu/compiler/group.hpp"
#include "machines/gpnpu/program.hpp"

namespace npusim::gpnpu {

/// One way to run a group.
struct Mapping {
  int64_t partitions = 1;
  int64_t passes = 1;
  int64_t chunks = 1;
  /// Chunks cut the first kernel's input and accumulate. Otherwise they cut the output, and the
  /// input stays in LRM for all of them.
  bool chunks_cut_input = true;
  /// The DMA loads each tap of the first kernel's window as a channel, for windows too wide for the
  /// mesh.
  bool window_by_dma = false;
  int64_t load_buffers = 2;
  int64_t store_buffers = 2;
};

/// What mappings are chosen for.
struct Conditions {
  const Parameters& chip;
  const KernelGraph& graph;
  int64_t frames = 1;  ///< Runs of the graph that go through each region together.
  Bytes weight_room;
  std::vector<bool> in_ddr;  ///< For each piece.
  /// Cost a region as if its DDR traffic ran beside its work, and nothing were fetched ahead.
  /// Otherwise, as if first fetches of weights were free and all other traffic added to it.
  bool ddr_hides = false;
};

/// The region for a mapping, without OCM addresses. Its LRM buffers have sizes but no addresses,
/// and those of its loads and then its stores come first. False where the grid cannot be tiled so.
/// Reuses `region`'s memory.
bool build_region(const Conditions& conditions, const Group& group, const Mapping& mapping,
                  Region& region);

/// Makes a built region what it would be with another mapping's buffering, without building it
/// again.
void change_buffering(Region& region, const Mapping& mapping);

/// Gives the LRM buffers their addresses, and says how much LRM they need.
Bytes allocate_lrm(Region& region, const Parameters& chip);
/// Quicker than allocate_lrm, and agrees with it.
bool fits_lrm(Region& region, const Parameters& chip);

/// "9 tiles, pixel per PE".
std::string describe(const Conditions& conditions, const Group& group, const Mapping& mapping,
                     const Region& region);

}  // namespace npusim::gpnpu
