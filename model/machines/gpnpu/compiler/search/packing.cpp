#include "machines/gpnpu/compiler/search/packing.hpp"

#include "machines/gpnpu/compiler/search/patches.hpp"
#include "machines/gpnpu/compiler/search/tiling_ranking.hpp"

namespace npusim::gpnpu {
namespace {

/// More tiles of leftovers fit more partitions, but each broadcasts all the weights again.
constexpr int64_t kMostExtraTiles = 3;

/// How the main tiles cut one axis of a map.
struct MainAxis {
  AxisCut cut;
  int64_t copies = 0;  ///< Partitions along this axis, or 0 where no tile fits.

  bool is_possible() const { return copies > 0 && cut.end > 0; }
};

MainAxis whole_axis(int64_t length, int64_t room, int64_t margin) {
  const int64_t tiles = tiles_along(length, room, margin);
  if (tiles == 0) return {};
  return {AxisCut::whole(length, tiles, margin), std::max<int64_t>(room / length, 1)};
}

/// Stops short of the end, to save a tile or to fit one more copy. `margin` is the overlap of
/// tiles that span the array, and `halo` that of tiles that cannot lean on its border.
MainAxis short_axis(int64_t length, int64_t room, int64_t margin, int64_t halo) {
  if (length <= room) {
    const int64_t copies = room / length + 1;
    return {{length, 0, room / copies - ceil_div(halo, 2), 1, halo}, copies};
  }
  const int64_t tiles = tiles_along(length, room, margin) - 1;
  if (tiles < 1) return {};
  return {{length, 0, tiles * (room - margin) + margin / 2, tiles, margin}, 1};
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
    for (const Group::Load& load : group.loads) {
      halo_.widen(load.halo);
      side_halo_.widen(load.side_halo);
    }
    halo_.widen(group.margin);
    side_halo_.widen(group.margin);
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
    const MainAxis downs[] = {whole_axis(grid_.height, chip_.rows, margin_.rows),
                              short_axis(grid_.height, chip_.rows, margin_.rows, halo_.rows)};
    const MainAxis acrosses[] = {whole_axis(grid_.width, chip_.cols, margin_.cols),
                                 short_axis(grid_.width, chip_.cols, margin_.cols, halo_.cols)};
    for (const MainAxis& down : downs) {
      for (const MainAxis& across : acrosses) {
        if (!down.is_possible() || !across.is_possible() || (&down == downs && &across == acrosses))
          continue;
        pack_strips(main_tiles(down, across), {grid_.height, grid_.width - across.cut.end},
                    {grid_.height - down.cut.end, across.cut.end});
      }
    }
    return std::move(ranking_).best();
  }

 private:
  Tiling flat_tiles(int64_t begin, int64_t end, int64_t tiles, int64_t partitions,
                    int64_t margin) const {
    Tiling tiling =
        averaged(list_tiles({positions_, begin, end, tiles, margin}, partitions), grid_, chip_);
    // Positions that need no neighbours can be interleaved, which puts the partitions one hop
    // apart.
    if (margin == 0) tiling.ring_hops = 1;
    return tiling;
  }

  /// All positions as one list: full tiles, and then the rest in partitions.
  void flatten(TapRoute window, int64_t margin) {
    const int64_t all = tiles_along(positions_, chip_.pes(), margin);
    if (all == 0) return;
    ranking_.offer(Packing::flat, window, std::nullopt, flat_tiles(0, positions_, all, 1, margin));
    const int64_t in_full = (all - 1) * (chip_.pes() - margin);
    const std::optional<Tiling> main =
        all > 1 ? std::optional(flat_tiles(0, in_full, all - 1, 1, margin)) : std::nullopt;
    const int64_t rest = positions_ - in_full;
    for (int64_t tiles = 1; tiles <= std::min(1 + kMostExtraTiles, rest); ++tiles) {
      const int64_t most = std::min(chip_.pes() / (ceil_div(rest, tiles) + margin), group_.depth);
      if (most > tiles)
        ranking_.offer(Packing::flat, window, main,
                       flat_tiles(in_full, positions_, tiles, most, margin));
    }
  }

  void offer_patches() {
    const int64_t bands = group_.divisible ? 1 : ceil_to_int(lrm_for_a_map_ / chip_.lrm.real());
    if (bands * 2 * halo_.rows > grid_.height && bands > 1) return;
    for (const Tiling& tiling :
         patch_tilings(grid_, images_ / grid_.images, bands, halo_.rows, group_.depth, chip_))
      ranking_.offer(Packing::patches, TapRoute::mesh, std::nullopt, tiling);
  }

  Tiling main_tiles(const MainAxis& down, const MainAxis& across) const {
    return averaged(map_tiles(AxisCut::whole(images_, images_), down.cut, across.cut,
                              std::min(down.copies * across.copies, group_.depth), across.copies),
                    grid_, chip_);
  }

  /// Lanes of one width, and the blocks in them laid end to end.
  struct LaneSupply {
    int64_t count = 0;
    int64_t length = 0;  ///< Rows of all blocks together, with their halos.
    Lanes lanes;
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
      const int64_t length = tall * beside.height + flat * (below.height + ceil_div(halo_.rows, 2));
      fill_lanes(main, {room / (inner + halo),
                        checked_mul(images_, length),
                        {inner, inner + halo, 1, checked_mul(images_, tall + flat),
                         beside.height * beside.width + below.height * below.width}});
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

  void fill_lanes(const std::optional<Tiling>& main, const LaneSupply& lanes) {
    const int64_t usable = chip_.rows - halo_.rows;
    if (lanes.count < 1 || usable < 1) return;
    const int64_t fewest = ceil_div(lanes.length, lanes.count * usable);
    int64_t partitions = 0;
    for (int64_t tiles = fewest; tiles <= fewest + kMostExtraTiles; ++tiles) {
      const int64_t length = ceil_div(lanes.length, tiles);
      // A partition takes as few lanes as it can, or a band across all of them.
      const Tiling narrow = in_lanes(lanes, tiles, ceil_div(length, usable));
      const Tiling wide = in_lanes(lanes, tiles, lanes.count);
      // More tiles pay only if they fit more partitions.
      const int64_t most = std::max(narrow.partitions, wide.partitions);
      if (most <= std::exchange(partitions, most)) continue;
      ranking_.offer(Packing::blocks, TapRoute::mesh, main, narrow);
      if (wide.partitions >= narrow.partitions)
        ranking_.offer(Packing::blocks, TapRoute::mesh, main, wide);
    }
  }

  /// Each partition takes `each` of the lanes.
  Tiling in_lanes(const LaneSupply& supply, int64_t tiles, int64_t each) const {
    TileSet set{TileLayout::blocks, AxisCut::whole(images_),
                AxisCut::whole(supply.length, tiles * each),
                AxisCut::whole(supply.lanes.block_width)};
    set.lanes = supply.lanes;
    set.lanes.per_partition = each;
    set.side_by_side = supply.count / each;
    set.partition_rows = set.rows.extent() + halo_.rows;
    set.partition_cols = std::min(each * set.lanes.width, chip_.cols);
    set.partitions = std::min(set.side_by_side * (chip_.rows / set.partition_rows), group_.depth);
    return averaged(set, grid_, chip_);
  }

  const Parameters& chip_;
  const Group& group_;
  const Grid& grid_;
  int64_t images_;
  int64_t positions_;
  TilingRanking ranking_;
  Halo halo_;       ///< The widest that anything in the group needs.
  Halo side_halo_;  ///< The same, without the first kernel's own window.
  Halo margin_;
  double lrm_for_a_map_ = 0;  ///< Roughly, in each PE.
};

}  // namespace

std::vector<Choice> packed_tilings(const Conditions& conditions, const Group& group,
                                   double to_beat) {
  return Packer(conditions, group, to_beat).run();
}

}  // namespace npusim::gpnpu
