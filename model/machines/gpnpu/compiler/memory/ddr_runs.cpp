#include "machines/gpnpu/compiler/memory/ddr_runs.hpp"

namespace npusim::gpnpu {

Strides strides_of(const Piece& piece, const TileView& view, Bytes bytes) {
  const Grid& grid = view.grid;
  const Tiling& tiling = view.tiling;
  const int64_t element = piece.element_bytes;
  const int64_t tensor = piece.elements_at_once() * element;
  if (view.addresses > 0) {
    const int64_t run =
        round_up(std::max<int64_t>(ceil_to_int(bytes.real() / view.addresses), 1), element);
    return run < tensor ? Strides::scattered(run, tensor) : Strides();
  }

  const double position_bytes = ratio(tensor, grid.positions());
  const double image = real(grid.height * grid.width);
  const double across = view.is_list ? 1 : 1 + tiling.col_cuts * real(grid.width);
  const double down = view.is_list
                          ? std::max(image / (tiling.occupied * real(tiling.pixels_per_pe())), 1.0)
                          : 1 + tiling.row_cuts * real(grid.height);
  const double overlap = view.is_list ? 1 : 1 + tiling.col_cuts * real(view.halo.cols);
  const double tile_rows = real(grid.height) / down + real(view.halo.rows);
  if (view.depth % piece.last_axis != 0) {
    // A plane for each channel. A stride's phases make its rows longer than the grid's.
    const double row = real(piece.last_axis * element);
    const double phases = grid.is_list() ? 1 : std::max(ratio(piece.last_axis, grid.width), 1.0);
    const double plane = image * phases * phases * real(element);
    const double planes = real(tensor / grid.images) / plane / real(view.pass_cuts);
    return across > 1 ? Strides::blocks(row, across, tile_rows * phases * planes, element, overlap)
                      : Strides::blocks(plane, down, planes, element);
  }
  if (view.pass_cuts * view.chunk_cuts > 1) {
    const double positions = view.pass_cuts > 1 ? real(grid.positions()) : image / across / down;
    return Strides::blocks(position_bytes, real(view.pass_cuts * view.chunk_cuts), positions,
                           element);
  }
  const int64_t pixel = std::max(saturate(position_bytes), element);
  return Strides::blocks(real(grid.width * pixel), across, tile_rows, pixel, overlap);
}

double slowdown_of(const Strides& strides, const Parameters& chip) {
  if (!chip.device || strides.is_straight()) return 1;
  // As one channel sees it.
  const int64_t run = std::max(strides.run / chip.channels, std::min(strides.run, chip.interleave));
  return chip.device->slowdown(run, std::max(scaled(strides.pitch, run, strides.run), run));
}

DdrWalk walk_of(const Transfer& transfer, Bytes room, const Parameters& chip) {
  const Strides& strides = transfer.strides;
  if (!chip.device || strides.is_straight()) return {strides};
  const double slowdown = slowdown_of(strides, chip);
  constexpr double worth_avoiding = 1.1;
  const double strip = std::min(strides.strip_bytes(), transfer.bytes.real());
  if (slowdown > worth_avoiding && std::min(2 * strip, transfer.bytes.real()) <= room.real() &&
      !strides.is_scattered)
    return {{}, saturate(strip)};
  return {strides, 1, slowdown};
}

}  // namespace npusim::gpnpu
