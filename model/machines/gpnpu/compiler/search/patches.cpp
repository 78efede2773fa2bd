#include "machines/gpnpu/compiler/search/patches.hpp"

namespace npusim::gpnpu {
namespace {

/// Along one axis.
struct Cut {
  int64_t cell = 1;   ///< PEs that hold the same pixels.
  int64_t patch = 1;  ///< Pixels that they hold.
  int64_t count = 1;
};

std::vector<Cut> cuts_along(int64_t length, int64_t room, bool only_denser) {
  constexpr int64_t largest_cell = 16;
  constexpr double least_gain = 1.03;
  std::vector<Cut> cuts;
  double densest = 0;
  const int64_t most = std::min(room, largest_cell);
  for (int64_t cell = 1; cell <= most; ++cell) {
    const int64_t patch = ceil_div(length, room / cell);
    const bool next_is_as_good = cell < most && ceil_div(length, room / (cell + 1)) == patch;
    if (only_denser && (next_is_as_good || ratio(cell, patch) < least_gain * densest)) continue;
    densest = ratio(cell, patch);
    cuts.push_back({cell, patch, ceil_div(length, patch)});
  }
  return cuts;
}

}  // namespace

std::vector<Tiling> patch_tilings(const Grid& grid, int64_t frames, int64_t bands, int64_t overlap,
                                  int64_t depth, const Parameters& chip, bool only_denser) {
  std::vector<Tiling> tilings;
  const int64_t images = checked_mul(grid.images, frames);
  const AxisCut rows = AxisCut::whole(grid.height, bands, overlap);
  const std::vector<Cut> acrosses = cuts_along(grid.width, chip.cols, only_denser);
  for (const Cut& down : cuts_along(rows.extent(), chip.rows, only_denser)) {
    for (const Cut& across : acrosses) {
      const int64_t pixels = checked_mul(down.patch, across.patch);
      if (pixels > chip.lrm.count() || pixels * std::min(down.cell * across.cell, depth) == 1)
        continue;
      const TileSet set{TileLayout::patches,
                        AxisCut::whole(images, images),
                        rows,
                        AxisCut::whole(grid.width),
                        std::min(down.cell * across.cell, depth),
                        down.count,
                        across.count,
                        across.cell,
                        down.patch,
                        across.patch};
      tilings.push_back(averaged(set, grid, chip));
      tilings.back().patch_hops = real(down.cell + across.cell) / 2;
    }
  }
  return tilings;
}

}  // namespace npusim::gpnpu
