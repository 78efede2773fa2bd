#include "machines/gpnpu/compiler/tiling.hpp"

#include <algorithm>

namespace npusim::gpnpu {
namespace {

/// 0 where the margin takes the whole array. The outer edges of the first and last tile need none.
int64_t tiles_along(int64_t length, int64_t room, int64_t margin) {
  if (length <= room) return 1;
  return margin < room ? ceil_div(length - margin, room - margin) : 0;
}

double mean_length(int64_t length, int64_t tiles, int64_t margin) {
  return (real(length) + real(tiles - 1) * real(margin)) / real(tiles);
}

/// Whole maps that fit side by side. An axis that is tiled holds one.
int64_t map_slots(const Grid& grid, const Parameters& chip) {
  return std::max<int64_t>(chip.rows / grid.height, 1) *
         std::max<int64_t>(chip.cols / grid.width, 1);
}

std::optional<Tiling> tile_list(const Grid& grid, int64_t frames, int64_t partitions, Halo margin,
                                const Parameters& chip) {
  const int64_t length = checked_mul(grid.width, frames);
  Tiling tiling;
  tiling.tiles = tiling.tiles_across = tiles_along(length, chip.pes() / partitions, margin.cols);
  if (tiling.tiles == 0) return std::nullopt;
  const double held = mean_length(length, tiling.tiles, margin.cols);
  tiling.partitions = partitions;
  tiling.partition_rows = std::min(ceil_to_int(std::sqrt(held)), chip.rows);
  tiling.partition_cols = std::min(ceil_to_int(held / real(tiling.partition_rows)), chip.cols);
  tiling.images = std::ceil(held / real(grid.width));
  tiling.rows = std::ceil(held * real(partitions) / real(chip.cols));
  return tiling;
}

}  // namespace

std::optional<Tiling> tile(const Grid& grid, int64_t frames, int64_t partitions, Halo margin,
                           const Parameters& chip) {
  if (grid.is_list()) return tile_list(grid, frames, partitions, margin, chip);
  Tiling tiling;
  tiling.tiles_down = tiles_along(grid.height, chip.rows, margin.rows);
  tiling.tiles_across = tiles_along(grid.width, chip.cols, margin.cols);
  const int64_t room = map_slots(grid, chip) / partitions;
  if (tiling.tiles_down == 0 || tiling.tiles_across == 0 || room == 0) return std::nullopt;

  const int64_t images = checked_mul(grid.images, frames);
  const int64_t rounds = ceil_div(images, room);

  tiling.tiles = checked_mul(rounds, tiling.tiles_down * tiling.tiles_across);
  tiling.partitions = partitions;
  tiling.partition_rows = std::min(grid.height, chip.rows);
  tiling.partition_cols = std::min(grid.width, chip.cols);
  tiling.images = ratio(images, rounds);
  tiling.rows = real(chip.rows);
  return tiling;
}

double overlap_factor(const Grid& grid, int64_t frames, const Tiling& tiling, Halo halo) {
  const double width = real(grid.width) * real(grid.is_list() ? frames : 1);
  return (1 + real(tiling.tiles_down - 1) * ratio(halo.rows, grid.height)) *
         (1 + real(tiling.tiles_across - 1) * real(halo.cols) / width);
}

std::vector<int64_t> partition_choices(const Grid& grid, int64_t frames, int64_t depth,
                                       const Parameters& chip) {
  const int64_t slots = grid.is_list() ? chip.pes() : map_slots(grid, chip);
  const int64_t most = std::min(slots, depth);
  const int64_t in_one_tile =
      slots / checked_mul(grid.is_list() ? grid.width : grid.images, frames);
  std::vector<int64_t> choices{most, std::clamp<int64_t>(in_one_tile, 1, most)};
  for (int64_t count = 1; count < most; count *= 2) choices.push_back(count);
  std::sort(choices.begin(), choices.end());
  choices.erase(std::unique(choices.begin(), choices.end()), choices.end());
  return choices;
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

}  // namespace npusim::gpnpu
