#include "machines/gpnpu/compiler/ir/tiling.hpp"

#include "core/containers.hpp"

#include <algorithm>

namespace npusim::gpnpu {
namespace {

double mean_extent(const AxisCut& cut) { return ratio(cut.held(), cut.count); }

/// A halo is read again at each cut. Where other tiles take over, these have one side of a cut.
double cuts_of(const AxisCut& cut) {
  return real(cut.count - 1) + (cut.begin > 0 ? 0.5 : 0) + (cut.end < cut.size ? 0.5 : 0);
}

void average_maps(Tiling& tiling) {
  const AxisCut& rows = tiling.rows;
  const AxisCut& cols = tiling.cols;
  const int64_t images = tiling.batch.size;
  const int64_t rounds = tiling.batch.count;
  // A tile pays only for the rows that it occupies.
  const auto stacked = [&](int64_t maps) {
    return real(ceil_div(maps * tiling.partitions, tiling.side_by_side));
  };
  const int64_t fuller_rounds = images % rounds;
  const double stacks = (stacked(images / rounds + 1) * real(fuller_rounds) +
                         stacked(images / rounds) * real(rounds - fuller_rounds)) /
                        real(rounds);
  tiling.share = ratio(rows.length(), rows.size) * ratio(cols.length(), cols.size);
  tiling.images = ratio(images, rounds);
  tiling.occupied = tiling.images * mean_extent(rows) * mean_extent(cols);
  tiling.edge_rows = stacks * ratio(rows.length(), rows.count);
  tiling.edge_rows_per_halo = stacks * (cuts_of(rows) / real(rows.count));
  tiling.row_cuts = cuts_of(rows) / real(rows.length());
  tiling.col_cuts = cuts_of(cols) / real(cols.length());
}

void average_list(Tiling& tiling, const Grid& grid, const Parameters& chip) {
  const AxisCut& positions = tiling.cols;
  tiling.share = ratio(positions.length(), positions.size);
  tiling.occupied = mean_extent(positions);
  tiling.images = std::ceil(tiling.occupied / real(grid.height * grid.width));
  tiling.blocks = grid.is_list() ? 0 : 1;
  // Partitions are squares, or bands along the array's longer side where those are thinner.
  tiling.ring_hops = std::min(tiling.partition_cols,
                              ceil_to_int(tiling.occupied / real(std::max(chip.rows, chip.cols))));
  tiling.edge_rows = std::ceil(tiling.occupied * real(tiling.partitions) / real(chip.cols) - 1e-9);
  tiling.col_cuts = cuts_of(positions) / real(positions.length());
}

void average_patches(Tiling& tiling) {
  tiling.ring_hops = 1;
  tiling.occupied = ratio(tiling.rows.extent() * tiling.cols.size, tiling.pixels_per_pe());
  tiling.blocks = 1;
  tiling.edge_rows = real(tiling.partition_rows * ceil_div(tiling.partitions, tiling.side_by_side));
  tiling.row_cuts = cuts_of(tiling.rows) / real(tiling.rows.size);
}

void average_blocks(Tiling& tiling, const Grid& grid) {
  const Lanes& lanes = tiling.lanes;
  const AxisCut& rows = tiling.rows;
  const double stacks = real(ceil_div(tiling.partitions, tiling.side_by_side));
  tiling.share = ratio(lanes.pixels, grid.height * grid.width);
  tiling.occupied = real(tiling.partition_rows * tiling.partition_cols);
  tiling.images = std::ceil(ratio(tiling.batch.size, tiling.tiles));
  tiling.blocks =
      (ratio(lanes.blocks, tiling.tiles) + real(lanes.per_partition)) * real(tiling.partitions);
  tiling.edge_rows = stacks * real(ceil_div(rows.size, rows.count));
  tiling.edge_rows_per_halo = stacks;
  tiling.row_cuts = ratio(rows.count + lanes.blocks / 2, rows.size);
  tiling.col_cuts = lanes.block_width < grid.width ? ratio(1, lanes.block_width) : 0;
}

/// Whole maps that fit side by side along an axis. An axis that is tiled holds one.
int64_t slots_along(int64_t room, int64_t length) { return std::max<int64_t>(room / length, 1); }

std::optional<Tiling> tile_maps(const Grid& grid, int64_t frames, int64_t partitions, Halo margin,
                                const Parameters& chip, int64_t least_tiles) {
  int64_t down = tiles_along(grid.height, chip.rows, margin.rows);
  const int64_t across = tiles_along(grid.width, chip.cols, margin.cols);
  const int64_t slots_across = slots_along(chip.cols, grid.width);
  const int64_t room = slots_along(chip.rows, grid.height) * slots_across / partitions;
  if (down == 0 || across == 0 || room == 0) return std::nullopt;
  const int64_t images = checked_mul(grid.images, frames);
  const int64_t rounds =
      std::max(ceil_div(images, room), std::min(ceil_div(least_tiles, down * across), images));
  // Tiles that overlap by the whole map would be higher than the map itself.
  if (margin.rows <= grid.height)
    down = std::max(down, std::min(ceil_div(least_tiles, rounds * across), grid.height));
  return averaged(
      map_tiles(AxisCut::whole(images, rounds), AxisCut::whole(grid.height, down, margin.rows),
                AxisCut::whole(grid.width, across, margin.cols), partitions, slots_across),
      grid, chip);
}

}  // namespace

int64_t tiles_along(int64_t length, int64_t room, int64_t margin) {
  if (length <= room) return 1;
  return margin < room ? ceil_div(length - margin, room - margin) : 0;
}

Tiling averaged(const TileSet& set, const Grid& grid, const Parameters& chip) {
  Tiling tiling{set, set.count(), std::min(set.partition_rows, set.partition_cols)};
  switch (set.layout) {
    case TileLayout::maps:
      average_maps(tiling);
      break;
    case TileLayout::list:
      average_list(tiling, grid, chip);
      break;
    case TileLayout::patches:
      average_patches(tiling);
      break;
    case TileLayout::blocks:
      average_blocks(tiling, grid);
      break;
    case TileLayout::recurrence:
      tiling.occupied = real(set.partition_rows * set.partition_cols);
      break;
  }
  return tiling;
}

TileSet map_tiles(const AxisCut& batch, const AxisCut& rows, const AxisCut& cols,
                  int64_t partitions, int64_t side_by_side) {
  return {TileLayout::maps, batch,         rows,          cols,
          partitions,       rows.extent(), cols.extent(), side_by_side};
}

TileSet list_tiles(const AxisCut& positions, int64_t partitions) {
  const double occupied = mean_extent(positions);
  const int64_t side = ceil_to_int(std::sqrt(occupied));
  return {
      TileLayout::list, {}, {}, positions, partitions, side, ceil_to_int(occupied / real(side))};
}

std::optional<Tiling> tile(const Grid& grid, int64_t frames, int64_t partitions, Halo margin,
                           const Parameters& chip, int64_t least_tiles) {
  if (!grid.is_list()) return tile_maps(grid, frames, partitions, margin, chip, least_tiles);
  const int64_t length = checked_mul(grid.width, frames);
  const int64_t tiles = tiles_along(length, chip.pes() / partitions, margin.cols);
  if (tiles == 0) return std::nullopt;
  const AxisCut positions =
      AxisCut::whole(length, std::max(tiles, std::min(least_tiles, length)), margin.cols);
  return averaged(list_tiles(positions, partitions), grid, chip);
}

std::vector<int64_t> partition_choices(const Grid& grid, int64_t frames, int64_t depth,
                                       const Parameters& chip) {
  const int64_t across = grid.is_list() ? 1 : slots_along(chip.cols, grid.width);
  const int64_t slots = grid.is_list() ? chip.pes() : slots_along(chip.rows, grid.height) * across;
  const int64_t most = std::min(slots, depth);
  const int64_t units = checked_mul(grid.is_list() ? grid.width : grid.images, frames);
  std::vector<int64_t> choices{most};
  const auto add = [&](int64_t count) {
    if (count >= 1 && count < most) choices.push_back(count);
  };
  for (int64_t count = 1; count < most; count = next_count(count, most)) add(count);
  for (const int64_t tiles : {1, 2, 3}) add(slots / ceil_div(units, tiles));
  // Whole rows of slots waste nothing at the edge.
  if (!grid.is_list()) append(choices, {std::min(across, most), most / across * across});
  // Fewer partitions may leave each PE the same share.
  const int64_t in_one_tile = std::clamp<int64_t>(slots / units, 1, most);
  add(ceil_div(depth, ceil_div(depth, in_one_tile)));
  std::sort(choices.begin(), choices.end());
  choices.erase(std::unique(choices.begin(), choices.end()), choices.end());
  if (choices[0] == 0) choices.erase(choices.begin());
  return choices;
}

double hops_between_patches(const Tiling& tiling, Halo halo) {
  if (tiling.patch_hops == 1 || halo.is_none()) return 0;

  const double around = ratio((tiling.patch_rows + halo.rows) * (tiling.patch_cols + halo.cols),
                              tiling.pixels_per_pe()) -
                        1;
  const int64_t farthest = std::max(ceil_div(halo.rows, 2 * tiling.patch_rows),
                                    ceil_div(halo.cols, 2 * tiling.patch_cols));
  return around * real(farthest) * (tiling.patch_hops - 1);
}

Instructions fold_across(int64_t rows, int64_t cols, double values) {
  Instructions block;
  for (const int64_t extent : {cols, rows}) {
    for (int64_t distance = 1; distance < extent; distance *= 2) {
      values = std::ceil(values / 2);
      block.hop += values * real(distance);
      block.simple += values;
    }
  }
  return block;
}

Instructions fold_partitions(int64_t sharers, const Tiling& tiling, double values) {
  const int64_t across = ceil_to_int(std::sqrt(real(sharers)));
  Instructions block = fold_across(ceil_div(sharers, across), across, values);
  block.hop *= real(tiling.partition_cols);
  return block;
}

}  // namespace npusim::gpnpu
