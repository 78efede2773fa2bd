#pragma once

#include <algorithm>

#include "core/arithmetic.hpp"

namespace npusim {

/// Which rows of a frame a stage needs for each of its own. The stage sees the frame as `height`
/// rows, and its source may send it in another number.
struct RowWindow {
  int64_t height = 1;
  int64_t extent = 1;
  int64_t stride = 1;
  int64_t pad = 0;

  static RowWindow in_step(int64_t rows) { return {rows, 1, 1, 0}; }
  static RowWindow whole_frame() { return {1, 1, 0, 0}; }

  /// Of the source's rows, how many must have arrived before `row` starts.
  int64_t needed(int64_t row, int64_t source_rows) const {
    const int64_t seen = std::clamp<int64_t>(row * stride - pad + extent, 1, height);
    return source_rows - scaled(source_rows, height - seen, height);
  }

  /// How many of the source's rows are no longer needed from `row` on. A frame's end releases the
  /// rest.
  int64_t released_before(int64_t row, int64_t source_rows) const {
    return scaled(source_rows, std::clamp<int64_t>(row * stride - pad, 0, height - 1), height);
  }
};

}  // namespace npusim
