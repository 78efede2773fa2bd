#pragma once

#include "planning/row_window.hpp"

namespace npusim {

/// Sizes a buffer from an ideal schedule, in which every stage takes one period for a frame and
/// spreads its rows evenly over it. Times are in periods. Buffers that can hold that schedule
/// cannot deadlock, whatever time the stages really take, and do not slow the slowest stage.
class BufferSchedule {
 public:
  BufferSchedule(const RowWindow& window, int64_t source_rows, int64_t rows)
      : source_rows_(source_rows) {
    for (int64_t row = 0; row < rows; ++row) {
      lead_ =
          std::max(lead_, ratio(window.needed(row, source_rows), source_rows) - ratio(row, rows));
      held_ = std::max(held_, ratio(row + 1, rows) * real(source_rows) -
                                  real(window.released_before(row, source_rows)));
    }
  }

  /// The least time from the source's start to the reader's.
  double lead() const { return lead_; }
  /// In the source's rows, for a reader that starts `delay` after it.
  int64_t capacity(double delay) const { return ceil_to_int(delay * real(source_rows_) + held_); }

 private:
  int64_t source_rows_;
  double lead_ = 0;
  double held_ = 0;
};

}  // namespace npusim
