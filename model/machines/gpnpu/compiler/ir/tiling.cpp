#include "machines/gpnpu/compiler/ir/tiling.hpp"

#include "core/containers.hpp"

#include <algorithm>

namespace npusim::gpnpu {
namespace {

double mean_length(double length, int64_t tiles, int64_t margin) {
  return (length + real(tiles - 1) * real(margin)) / real(tiles);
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
  down = std::max(down, std::min(ceil_div(least_tiles, rounds * across), grid.height));

  const double height = mean_length(real(grid.height), down, margin.rows);
  const double width = mean_length(real(grid.width), across, margin.cols);
  // A tile pays only for the rows that it occupies.
  const auto stacked = [&](int64_t maps) {
    return real(ceil_div(maps * partitions, slots_across));
  };
  const int64_t fuller_rounds = images % rounds;
  const double stacks = (stacked(images / rounds + 1) * real(fuller_rounds) +
                         stacked(images / rounds) * real(rounds - fuller_rounds)) /
                        real(rounds);
  Tiling tiling;
  tiling.tiles = checked_mul(rounds, down * across);
  tiling.partitions = partitions;
  tiling.partition_rows = ceil_to_int(height);
  tiling.partition_cols = ceil_to_int(width);
  tiling.ring_hops = std::min(tiling.partition_rows, tiling.partition_cols);
  tiling.images = ratio(images, rounds);
  tiling.occupied = tiling.images * height * width;
  tiling.edge_rows = stacks * ratio(grid.height, down);
  tiling.edge_rows_per_halo = stacks * ratio(down - 1, down);
  tiling.row_cuts = ratio(down - 1, grid.height);
  tiling.col_cuts = ratio(across - 1, grid.width);
  return tiling;
}

}  // namespace

int64_t tiles_along(int64_t length, int64_t room, int64_t margin) {
  if (length <= room) return 1;
  return margin < room ? ceil_div(length - margin, room - margin) : 0;
}

Tiling tile_list(double length, int64_t tiles, int64_t partitions, int64_t margin,
                 const Parameters& chip) {
  Tiling tiling;
  tiling.tiles = tiles;
  tiling.partitions = partitions;
  tiling.occupied = mean_length(length, tiles, margin);
  tiling.partition_rows = ceil_to_int(std::sqrt(tiling.occupied));
  tiling.partition_cols = ceil_to_int(tiling.occupied / real(tiling.partition_rows));
  // Partitions are squares, or bands along the array's longer side where those are thinner.
  tiling.ring_hops = std::min(tiling.partition_cols,
                              ceil_to_int(tiling.occupied / real(std::max(chip.rows, chip.cols))));
  tiling.edge_rows = std::ceil(tiling.occupied * real(partitions) / real(chip.cols) - 1e-9);
  tiling.col_cuts = real(tiles - 1) / length;
  return tiling;
}

std::optional<Tiling> tile(const Grid& grid, int64_t frames, int64_t partitions, Halo margin,
                           const Parameters& chip, int64_t least_tiles) {
  if (!grid.is_list()) return tile_maps(grid, frames, partitions, margin, chip, least_tiles);
  const int64_t length = checked_mul(grid.width, frames);
  const int64_t tiles = tiles_along(length, chip.pes() / partitions, margin.cols);
  if (tiles == 0) return std::nullopt;
  Tiling tiling = tile_list(real(length), std::max(tiles, std::min(least_tiles, length)),
                            partitions, margin.cols, chip);
  tiling.images = std::ceil(tiling.occupied / real(grid.width));
  return tiling;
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
  for (int64_t count = 1; count < most; count *= 2) add(count);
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
