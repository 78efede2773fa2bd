#include "machines/gpnpu/compiler/search/packing.hpp"

#include "machines/gpnpu/compiler/search/cover_ranking.hpp"
#include "machines/gpnpu/compiler/search/patches.hpp"

namespace npusim::gpnpu {
namespace {

/// More tiles of leftovers fit more partitions, but each broadcasts all the weights again.
constexpr int64_t kMostExtraTiles = 3;

/// How the main tiles cover one axis of a map.
struct AxisCover {
  int64_t covered = 0;
  int64_t tiles = 1;
  int64_t copies = 1;  ///< Partitions along this axis.
  double extent = 0;   ///< PEs of one tile and copy.
};

AxisCover whole_axis(int64_t length, int64_t room, int64_t margin) {
  const int64_t tiles = tiles_along(length, room, margin);
  if (tiles == 0) return {};
  return {length, tiles, std::max<int64_t>(room / length, 1),
          ratio(length + (tiles - 1) * margin, tiles)};
}

/// Stops short of the end, to save a tile or to fit one more copy. `margin` is the overlap of
/// tiles that span the array, and `halo` that of tiles that cannot lean on its border.
AxisCover short_axis(int64_t length, int64_t room, int64_t margin, int64_t halo) {
  if (length <= room) {
    const int64_t copies = room / length + 1;
    const int64_t extent = room / copies;
    return {extent - ceil_div(halo, 2), 1, copies, real(extent)};
  }
  const int64_t tiles = tiles_along(length, room, margin) - 1;
  if (tiles < 1) return {};
  return {tiles * (room - margin) + margin / 2, tiles, 1, real(room)};
}

struct Strip {
  int64_t height = 0;
  int64_t width = 0;
};

class Packer {
 public:
  Packer(const Conditions& conditions, const Group& group, double to_beat)
      : chip_(conditions.chip),
        group_(group),
        grid_(conditions.graph.kernels[group.first].grid),
        images_(checked_mul(grid_.images, conditions.frames)),
        positions_(checked_mul(grid_.positions(), conditions.frames)),
        ranking_(conditions, group, to_beat) {
    const Kernel& lead = conditions.graph.kernels[group.first];
    for (const Group::Load& load : group.loads) {
      halo_.cover(load.halo);
      if (load.operand != lead.operands.data()) side_halo_.cover(load.halo);
    }
    halo_.cover(group.margin);
    side_halo_.cover(group.margin);
    margin_ = overlap_of(conditions, group, TapRoute::mesh);
    // The deepest tensor as 32-bit sums and as results, and others as large that are live beside
    // it.
    constexpr double bytes_per_element = 8;
    lrm_for_a_map_ =
        bytes_per_element * real(group.depth) * ratio(grid_.height * grid_.width, chip_.pes());
  }

  std::vector<Choice> run() && {
    if (!ranking_.could_win(std::nullopt, positions_)) return {};
    if (grid_.is_list() || halo_.is_none()) {
      flatten(TapRoute::mesh, grid_.is_list() ? halo_.cols : 0);
      return std::move(ranking_).best();
    }
    // A window whose rows arrive as channels needs only the neighbours to its left and right, which
    // the border supplies where the array's rows end.
    if (side_halo_.is_none() && halo_.cols <= 2 * chip_.border)
      flatten(TapRoute::rows_by_dma, halo_.cols);
    if (side_halo_.is_none()) flatten(TapRoute::taps_by_dma, 0);
    offer_patches();
    pack_strips(std::nullopt, {grid_.height, grid_.width}, {});
    const AxisCover downs[] = {whole_axis(grid_.height, chip_.rows, margin_.rows),
                               short_axis(grid_.height, chip_.rows, margin_.rows, halo_.rows)};
    const AxisCover acrosses[] = {whole_axis(grid_.width, chip_.cols, margin_.cols),
                                  short_axis(grid_.width, chip_.cols, margin_.cols, halo_.cols)};
    for (const AxisCover& down : downs) {
      for (const AxisCover& across : acrosses) {
        if (down.covered < 1 || across.covered < 1 || (&down == downs && &across == acrosses))
          continue;
        pack_strips(main_tiles(down, across), {grid_.height, grid_.width - across.covered},
                    {grid_.height - down.covered, across.covered});
      }
    }
    return std::move(ranking_).best();
  }

 private:
  Tiling flat_tiles(int64_t length, int64_t tiles, int64_t partitions, int64_t margin) const {
    Tiling tiling = tile_list(real(length), tiles, partitions, margin, chip_);
    tiling.share = ratio(length, positions_);
    tiling.images = std::ceil(tiling.occupied * ratio(images_, positions_));
    tiling.blocks = grid_.is_list() ? 0 : 1;
    // Positions that need no neighbours can be interleaved, which puts the partitions one hop
    // apart.
    if (margin == 0) tiling.ring_hops = 1;
    return tiling;
  }

  /// All positions as one list: full tiles, and then the rest in partitions.
  void flatten(TapRoute window, int64_t margin) {
    const int64_t all = tiles_along(positions_, chip_.pes(), margin);
    if (all == 0) return;
    ranking_.offer(Packing::flat, window, std::nullopt, flat_tiles(positions_, all, 1, margin));
    const int64_t in_full = (all - 1) * (chip_.pes() - margin);
    const std::optional<Tiling> main =
        all > 1 ? std::optional(flat_tiles(in_full, all - 1, 1, margin)) : std::nullopt;
    const int64_t rest = positions_ - in_full;
    for (int64_t tiles = 1; tiles <= std::min(1 + kMostExtraTiles, rest); ++tiles) {
      const int64_t most = std::min(chip_.pes() / (ceil_div(rest, tiles) + margin), group_.depth);
      if (most > tiles)
        ranking_.offer(Packing::flat, window, main, flat_tiles(rest, tiles, most, margin));
    }
  }

  void offer_patches() {
    const int64_t bands = group_.divisible ? 1 : ceil_to_int(lrm_for_a_map_ / chip_.lrm.real());
    if (bands * 2 * halo_.rows > grid_.height && bands > 1) return;
    for (const Tiling& tiling :
         patch_tilings(grid_, images_ / grid_.images, bands, halo_.rows, group_.depth, chip_))
      ranking_.offer(Packing::patches, TapRoute::mesh, std::nullopt, tiling);
  }

  Tiling main_tiles(const AxisCover& down, const AxisCover& across) const {
    Tiling tiling;
    tiling.tiles = checked_mul(images_, down.tiles * across.tiles);
    tiling.partitions = std::min(down.copies * across.copies, group_.depth);
    tiling.partition_rows = ceil_to_int(down.extent);
    tiling.partition_cols = ceil_to_int(across.extent);
    tiling.ring_hops = std::min(tiling.partition_rows, tiling.partition_cols);
    tiling.share = ratio(down.covered, grid_.height) * ratio(across.covered, grid_.width);
    tiling.occupied = down.extent * across.extent;
    // An axis that stops short has one more cut, with a halo on one side.
    const double cuts_down = real(down.tiles - 1) + (down.covered < grid_.height ? 0.5 : 0);
    const double cuts_across = real(across.tiles - 1) + (across.covered < grid_.width ? 0.5 : 0);
    const double stacks = real(ceil_div(tiling.partitions, across.copies));
    tiling.edge_rows = stacks * ratio(down.covered, down.tiles);
    tiling.edge_rows_per_halo = stacks * cuts_down / real(down.tiles);
    tiling.row_cuts = cuts_down / real(down.covered);
    tiling.col_cuts = cuts_across / real(across.covered);
    return tiling;
  }

  /// Lanes of one width, and the blocks in them laid end to end.
  struct Lanes {
    int64_t count = 0;
    int64_t width = 0;   ///< With the halo.
    int64_t inner = 0;   ///< Without it.
    int64_t length = 0;  ///< Rows of all blocks together, with their halos.
    int64_t blocks = 0;
  };

  /// `beside` is as high as the map, and `below` lies under the main tiles. Either may be empty.
  void pack_strips(const std::optional<Tiling>& main, Strip beside, Strip below) {
    if (!ranking_.could_win(main, positions_)) return;
    const int64_t widest = beside.width > 0 ? beside.width : below.width;
    int64_t tried = 0;
    const auto try_width = [&](int64_t inner) {
      if (inner < 1 || inner == std::exchange(tried, inner)) return;
      // A block at the map's edge needs no halo on that side.
      const int64_t pieces = ceil_div(grid_.width, inner);
      const bool whole_width = !main || beside.width == 0;
      const bool at_edges = whole_width ? pieces <= 2 : below.height == 0 && inner >= beside.width;
      const int64_t halo = pieces == 1 ? 0 : (at_edges ? ceil_div(halo_.cols, 2) : halo_.cols);
      const int64_t tall = ceil_div(beside.width, inner);
      const int64_t flat = below.height > 0 ? ceil_div(below.width, inner) : 0;
      const int64_t room = chip_.cols + (at_edges ? 0 : std::min(halo, 2 * chip_.border));
      fill_lanes(main, {room / (inner + halo), inner + halo, inner,
                        checked_mul(images_, tall * beside.height +
                                                 flat * (below.height + ceil_div(halo_.rows, 2))),
                        checked_mul(images_, tall + flat)});
    };
    const int64_t fewest = ceil_div(widest, chip_.cols);
    for (int64_t pieces = fewest; pieces < fewest + 4; ++pieces)
      try_width(ceil_div(widest, pieces));
    // Widths that fill the array's columns.
    for (const int64_t lanes : {1, 2, 3, 4, 6, 9}) {
      const int64_t inner =
          (chip_.cols + std::min(halo_.cols, 2 * chip_.border)) / lanes - halo_.cols;
      if (inner < grid_.width) try_width(inner);
    }
  }

  void fill_lanes(const std::optional<Tiling>& main, const Lanes& lanes) {
    const int64_t usable = chip_.rows - halo_.rows;
    if (lanes.count < 1 || usable < 1) return;
    const int64_t fewest = ceil_div(lanes.length, lanes.count * usable);
    int64_t partitions = 0;
    for (int64_t tiles = fewest; tiles <= fewest + kMostExtraTiles; ++tiles) {
      const int64_t length = ceil_div(lanes.length, tiles);
      // A partition takes as few lanes as it can, or a band across all of them.
      const Tiling narrow = in_lanes(lanes, tiles, ceil_div(length, usable), main);
      const Tiling wide = in_lanes(lanes, tiles, lanes.count, main);
      // More tiles pay only if they fit more partitions.
      const int64_t most = std::max(narrow.partitions, wide.partitions);
      if (most <= std::exchange(partitions, most)) continue;
      ranking_.offer(Packing::blocks, TapRoute::mesh, main, narrow);
      if (wide.partitions >= narrow.partitions)
        ranking_.offer(Packing::blocks, TapRoute::mesh, main, wide);
    }
  }

  Tiling in_lanes(const Lanes& lanes, int64_t tiles, int64_t each,
                  const std::optional<Tiling>& main) const {
    const int64_t rows = ceil_div(lanes.length, tiles * each);
    const int64_t across = lanes.count / each;
    Tiling tiling;
    tiling.tiles = tiles;
    tiling.partition_rows = rows + halo_.rows;
    tiling.partition_cols = std::min(each * lanes.width, chip_.cols);
    tiling.partitions = std::min(across * (chip_.rows / tiling.partition_rows), group_.depth);
    tiling.ring_hops = std::min(tiling.partition_rows, tiling.partition_cols);
    tiling.share = 1 - (main ? main->share : 0);
    tiling.occupied = real(tiling.partition_rows * tiling.partition_cols);
    tiling.images = std::ceil(ratio(images_, tiles));
    tiling.blocks = (ratio(lanes.blocks, tiles) + real(each)) * real(tiling.partitions);
    const double stacks = real(ceil_div(tiling.partitions, across));
    tiling.edge_rows = stacks * real(rows);
    tiling.edge_rows_per_halo = stacks;
    tiling.row_cuts = ratio(tiles * each + lanes.blocks / 2, lanes.length);
    tiling.col_cuts = lanes.inner < grid_.width ? ratio(1, lanes.inner) : 0;
    return tiling;
  }

  const Parameters& chip_;
  const Group& group_;
  const Grid& grid_;
  int64_t images_;
  int64_t positions_;
  CoverRanking ranking_;
  Halo halo_;       ///< The widest that anything in the group needs.
  Halo side_halo_;  ///< The same, without the first kernel's own window.
  Halo margin_;
  double lrm_for_a_map_ = 0;  ///< Roughly, in each PE.
};

}  // namespace

std::vector<Choice> packed_covers(const Conditions& conditions, const Group& group,
                                  double to_beat) {
  return Packer(conditions, group, to_beat).run();
}

}  // namespace npusim::gpnpu
