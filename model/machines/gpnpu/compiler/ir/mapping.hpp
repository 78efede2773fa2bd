#pragma once

#include <vector>

#include "core/containers.hpp"
#include "machines/gpnpu/compiler/ir/group.hpp"
#include "machines/gpnpu/compiler/ir/tiling.hpp"
#include "machines/gpnpu/program/program.hpp"

namespace npusim::gpnpu {

enum class Packing { none, flat, blocks, patches };

/// One way to run a group. Its first four members say where the positions go.
struct Mapping {
  Packing packing = Packing::none;
  Tiling tiling;
  std::optional<Tiling> leftover;  ///< Packed tiles that run after those of `tiling`.
  TapRoute window = TapRoute::mesh;

  int64_t passes = 1;
  int64_t chunks = 1;
  /// Chunks cut the first kernel's input and accumulate. Otherwise they cut the output, and the
  /// input stays in LRM for all of them.
  bool chunks_cut_input = true;
  Buffering buffering = {2, 2};
  /// Of a recurrent layer whose weights do not all fit: those that stay in each PE's LRM.
  Bytes kept_weights{};
};

struct Choice {
  Mapping mapping;
  double cost = 0;
};

/// The rows that one core has of each map, or the positions that it has of a list. A halo adds to
/// them at its cut edges.
struct Band {
  double rows = 1;
  /// How many whole halos the cut edges add, for a map and for a list.
  double map_halos = 0;
  double list_halos = 0;

  double rows_with(Halo halo) const {
    return rows + map_halos * real(halo.rows) + list_halos * real(halo.cols);
  }
  /// The band's size with `halo`, relative to the group's grid, which is the band with the group's
  /// margin.
  double relative_size(Halo halo, const Group& group) const {
    return rows_with(halo) / rows_with(group.margin);
  }
};

/// What mappings are chosen for.
struct Conditions {
  const Parameters& chip;
  const KernelGraph& graph;
  bool packs = false;
  int64_t frames = 1;  ///< Runs of the graph that go through each region together.
  Bytes weight_room;
  std::vector<bool> in_ddr;  ///< For each piece.
  /// If set, a region is costed as if no weights were fetched ahead, so DDR's time can hide the
  /// array's. Otherwise it is costed as if all were.
  bool ddr_hides = false;

  /// Where the graph is one core's share: the cores that use the DDR alike, whether they all use
  /// the same weights, and this one's rows.
  int64_t ways = 1;
  bool shares_weights = false;
  Band band = {};
  /// With `ddr_hides`: the work that is left when the last weight arrives is not hidden.
  bool awaits_weights = false;

  /// Guesses `in_ddr` before tensors are placed. Constants, outputs, state and pieces larger than
  /// half of `room` go through DDR, unless they lie in the kept memory.
  void guess_places(Bytes room);
};

/// Whether two mappings of a group are the same for a user.
bool are_alike(const Mapping& a, const Mapping& b);

/// By how much a group's tiles overlap: what is computed twice, and as much of a loaded halo as the
/// border cannot hold.
Halo overlap_of(const Conditions& conditions, const Group& group, TapRoute window);

/// The region for a mapping, without OCM addresses. Its LRM buffers have sizes but no addresses,
/// and those of its loads and then its stores come first. False where the mapping is impossible.
/// Reuses `region`'s memory.
bool build_region(const Conditions& conditions, const Group& group, const Mapping& mapping,
                  Region& region);

/// For a kernel that `lists_its_mappings`: all that fit the LRM, with their costs, and the one that
/// needs the least LRM, whether or not it fits.
std::vector<Choice> listed_choices(const Conditions& conditions, const Group& group,
                                   Region& scratch);
Mapping leanest_listed_mapping(const Conditions& conditions, const Group& group);

/// Makes a built region what it would be with another buffering, without building it again.
void change_buffering(Region& region, Buffering buffering);

/// Gives the LRM buffers their addresses, and says how much LRM they need.
Bytes allocate_lrm(Region& region, const Parameters& chip);

enum class LrmFit { surely, unless_fragmented, never };
/// Far quicker than allocate_lrm.
LrmFit fit_to_lrm(const Region& region, const Parameters& chip);

}  // namespace npusim::gpnpu
