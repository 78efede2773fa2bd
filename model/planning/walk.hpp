#pragma once

#include <algorithm>

#include "planning/space_allocator.hpp"

namespace npusim {

/// The order in which a DMA goes through a tensor, which is a matrix with rows of `pitch` bytes. A
/// block is `rows` runs of `run` bytes, one below the other. Blocks lie `step` apart, and go across
/// and then down. With a `run` of 0, it goes straight through.
struct Strides {
  int64_t run = 0;
  int64_t step = 1;
  int64_t pitch = 1;
  int64_t rows = 1;
  bool is_scattered = false;  ///< The order depends on the data, so it cannot be changed.

  bool is_straight() const { return run == 0; }
  int64_t blocks_across() const { return ceil_div(pitch, step); }
  /// What is moved for one row of blocks, a strip, which lies in one piece.
  double strip_bytes() const { return real(run) * real(rows) * real(blocks_across()); }

  /// `across` blocks to a pitch, cut at whole elements, each with `overlap` times its own width.
  static Strides blocks(double pitch, double across, double rows, int64_t element,
                        double overlap = 1) {
    const auto whole = [&](double bytes) {
      return std::max<int64_t>(ceil_to_int(bytes / real(element)), 1) * element;
    };
    if (whole(pitch / across) >= whole(pitch)) return {};
    return {whole(pitch / across * overlap), whole(pitch / across), whole(pitch),
            std::max<int64_t>(std::llround(rows), 1)};
  }
  /// Runs all over a tensor, as run-time addresses are. The golden section spreads them evenly.
  static Strides scattered(int64_t run, int64_t tensor_bytes) {
    const int64_t runs = tensor_bytes / run;
    return {run, run, (saturate(real(runs) * 0.6180339887) | 1) * run, runs + 1, true};
  }
};

/// `size` bytes of a walk through `tensor`, from `position` on. A walk that passes the tensor's end
/// begins again at its start.
struct Extent {
  Span tensor;
  Strides strides;
  Bytes position;
  Bytes size;

  /// Calls `visit(Span)` for each run, in order.
  template <typename Visit>
  void for_each_run(Visit visit) const {
    const int64_t length = tensor.size.count();
    for (int64_t at = position.count(), end = at + size.count(); at < end;) {
      const int64_t offset = offset_of(at);
      int64_t bytes = std::min(end - at, length - offset);
      if (!strides.is_straight()) bytes = std::min(bytes, strides.run - at % strides.run);
      visit(Span{tensor.address + Bytes(offset), Bytes(bytes)});
      at += bytes;
    }
  }

  int64_t offset_of(int64_t at) const {
    if (strides.is_straight()) return at % tensor.size.count();
    const int64_t run = at / strides.run;
    const int64_t block = run / strides.rows;
    const int64_t across = strides.blocks_across();
    __extension__ const __int128 row = block / across * strides.rows + run % strides.rows;
    const int64_t in_row = block % across * strides.step + at % strides.run;
    return static_cast<int64_t>((row * strides.pitch + in_row) % tensor.size.count());
  }
};

}  // namespace npusim
