// The rules of a region's geometry: its tiles fill its positions, fit the array, and overlap
// enough.
#include "machines/gpnpu/program/verify/coverage_rules.hpp"

namespace npusim::gpnpu::coverage {
namespace {

void check_cut(const Site& site, const char* axis, const AxisCut& cut, int64_t begin, int64_t end,
               int64_t size) {
  site.require(cut.count > 0 && cut.overlap >= 0 && cut.size == size && cut.begin == begin &&
                   cut.end == end && begin < end && end <= size,
               "positions", "{} tiles finish {} {} to {} of {}, and must finish {} to {} of {}",
               cut.count, axis, cut.begin, cut.end, cut.size, begin, end, size);
}

/// Blocks take what lies beside and below the first `rows` and `cols` of each image.
void check_blocks(const Site& site, const TileSet& set, int64_t rows, int64_t cols) {
  const Tiles& tiles = site.region().tiles;
  const int64_t width = set.lanes.block_width;
  const int64_t needed = tiles.frames * tiles.images *
                         (ceil_div(tiles.width - cols, width) * tiles.height +
                          ceil_div(cols, width) * (tiles.height - rows));
  site.require(
      set.lanes.pixels == tiles.height * tiles.width - rows * cols && set.rows.length() >= needed,
      "positions", "its lanes have {} rows for {} pixels, and the blocks need {} for {}",
      set.rows.length(), set.lanes.pixels, needed, tiles.height * tiles.width - rows * cols);
}

void check_positions(const Site& site) {
  const Tiles& tiles = site.region().tiles;
  const TileSet& main = tiles.main;
  const std::optional<TileSet>& leftover = tiles.leftover;
  if (main.layout == TileLayout::recurrence) return;
  site.require(!leftover || (main.layout == TileLayout::list && leftover->layout == main.layout) ||
                   (main.layout == TileLayout::maps && leftover->layout == TileLayout::blocks),
               "positions", "its leftover tiles cannot follow its main tiles");
  // An attention's frames are further heads.
  const int64_t images = tiles.images * (tiles.has_heads() ? 1 : tiles.frames);
  if (main.layout == TileLayout::list) {
    const int64_t all = images * tiles.height * tiles.width;
    check_cut(site, "positions", main.cols, 0, leftover ? main.cols.end : all, all);
    if (leftover) check_cut(site, "positions", leftover->cols, main.cols.end, all, all);
  } else if (main.layout == TileLayout::blocks) {
    check_blocks(site, main, 0, 0);
  } else {
    check_cut(site, "images", main.batch, 0, images, images);
    check_cut(site, "rows", main.rows, 0, leftover ? main.rows.end : tiles.height, tiles.height);
    check_cut(site, "columns", main.cols, 0, leftover ? main.cols.end : tiles.width, tiles.width);
    if (leftover) check_blocks(site, *leftover, main.rows.end, main.cols.end);
  }
}

bool fits_array(const TileSet& set, const Parameters& chip) {
  const auto is_high_enough = [&](int64_t parts) {
    return ceil_div(parts, set.side_by_side) * set.partition_rows <= chip.rows;
  };
  switch (set.layout) {
    case TileLayout::list:
      return set.cols.extent() * set.partitions <= chip.pes();
    case TileLayout::recurrence:
      return set.partition_rows * set.partition_cols * set.partitions <= chip.pes();
    case TileLayout::blocks:
      // The halos of the outer lanes may lie in the border.
      return set.rows.extent() <= set.partition_rows && is_high_enough(set.partitions) &&
             set.side_by_side * set.lanes.per_partition * set.lanes.width <=
                 chip.cols + std::min(set.lanes.width - set.lanes.block_width, 2 * chip.border);
    case TileLayout::maps:
    case TileLayout::patches:
      break;
  }
  return set.rows.extent() <= set.partition_rows * set.patch_rows &&
         set.cols.extent() <= set.partition_cols * set.patch_cols &&
         is_high_enough(set.batch.extent() * set.partitions) &&
         set.side_by_side * set.partition_cols <= chip.cols;
}

void check_fit(const Site& site, const TileSet& set) {
  site.require(fits_array(set, site.chip), "array",
               "{} partitions of {}x{} PEs, with tiles of {}x{}x{}, do not fit {}x{} PEs",
               set.partitions, set.partition_rows, set.partition_cols, set.batch.extent(),
               set.rows.extent(), set.cols.extent(), site.chip.rows, site.chip.cols);
}

void check_overlap(const Site& site, const char* axis, const AxisCut& cut, int64_t needed) {
  const bool is_cut = cut.count > 1 || cut.length() < cut.size;
  site.require(!is_cut || cut.overlap >= needed, "halo",
               "its tiles overlap by {} {}, and the windows need {}", cut.overlap, axis, needed);
}

/// `on_pes` is the part of the halo that the border cannot supply.
void check_halo_of(const Site& site, const TileSet& set, Reach on_pes, Reach loaded) {
  const Tiles& tiles = site.region().tiles;
  if (set.layout == TileLayout::list) {
    site.require(tiles.is_list() || loaded.rows == 0, "halo",
                 "a flattened map has no neighbours above and below");
    check_overlap(site, "positions", set.cols, on_pes.cols);
  } else if (set.layout == TileLayout::blocks) {
    // A block at the edge of its map has a halo on one side.
    const int64_t beside = set.lanes.block_width < tiles.width ? loaded.cols / 2 : 0;
    site.require(set.partition_rows - set.rows.extent() >= loaded.rows &&
                     set.lanes.width - set.lanes.block_width >= beside,
                 "halo", "its blocks have no room for a halo of {}x{}", loaded.rows, loaded.cols);
  } else {
    check_overlap(site, "rows", set.rows, on_pes.rows);
    check_overlap(site, "columns", set.cols, on_pes.cols);
  }
}

}  // namespace

void check_tiles(const Site& site) {
  const Region& region = site.region();
  const Tiles& tiles = region.tiles;
  check_positions(site);
  const int64_t leftovers = tiles.leftover ? tiles.leftover->count() : 0;
  site.require(region.loops.tiles == tiles.main.count() + leftovers &&
                   region.loops.leftover_tiles == leftovers,
               "loops", "it loops over {} tiles, and its coordinates have {}", region.loops.tiles,
               tiles.main.count() + leftovers);
  site.require(region.loops.passes > 0 && region.loops.chunks > 0, "loops", "a loop has no turn");
  check_fit(site, tiles.main);
  if (tiles.leftover) check_fit(site, *tiles.leftover);
}

void check_halos(const Site& site, const Demands& demands) {
  const Tiles& tiles = site.region().tiles;
  const Reach loaded = tiles.halo == HaloSource::dma ? demands.loaded_beside_lead : demands.loaded;
  const int64_t border = 2 * site.chip.border;
  Reach on_pes = demands.computed;
  if (tiles.halo != HaloSource::border_in_steps || border == 0)
    on_pes.widen({loaded.rows - border, loaded.cols - border});
  check_halo_of(site, tiles.main, on_pes, loaded);
  if (tiles.leftover) check_halo_of(site, *tiles.leftover, on_pes, loaded);

  if (const CoreShare& share = tiles.share; share.axis == CoreShare::Axis::rows) {
    const int64_t around = tiles.is_list() ? demands.computed.cols : demands.computed.rows;
    const int64_t needed = AxisCut{share.size, share.begin, share.end, 1, around}.held();
    const int64_t rows = tiles.is_list() ? tiles.width : tiles.height;
    site.require(rows >= std::min(needed, share.size), "halo",
                 "it computes {} rows, and the windows on its share need {}", rows, needed);
  }
}

}  // namespace npusim::gpnpu::coverage
