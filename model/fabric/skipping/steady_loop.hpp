#pragma once

#include <array>
#include <numeric>
#include <systemc>
#include <vector>

#include "core/quantities.hpp"

namespace npusim {

/// Watches workers that all go through the turns of one loop, such as a pipeline's stages through
/// its frames. A window is a run of turns. The loop is steady once every worker has taken the same
/// time for each of the last two windows: none gains on another, so no buffer fills or empties, and
/// further windows would only repeat these.
class SteadyLoop {
 public:
  enum class Finding { none, window_ended, steady };

  /// Windows are multiples of `period`, the turns after which the loop's work repeats.
  SteadyLoop(size_t workers, int64_t period);

  /// A worker has ended its next turn, now. A window ends when its last worker ends it.
  Finding end_turn(size_t worker);
  /// Forgets all windows so far, since the work has changed.
  void restart();

  /// The turns that every worker had finished when the last window ended.
  int64_t turns() const { return window_end_; }
  /// The last window's length in turns, and the longest time that a worker took for it or for the
  /// window before.
  int64_t window() const { return window_; }
  const sc_core::sc_time& window_time() const { return window_time_; }

 private:
  bool are_windows_alike();
  void open_window();

  std::vector<std::vector<sc_core::sc_time>> ends_;  ///< Of each worker's turns.
  int64_t shortest_window_;
  int64_t first_turn_ = 0;
  int64_t window_end_ = 0;
  int64_t window_ = 0;
  int64_t next_end_ = 0;
  size_t arrived_ = 0;  ///< Workers that have reached `next_end_`.
  sc_core::sc_time window_time_;
};

/// Divides `total` in the proportions of `window`. If `window` is all zero, the first entry gets
/// all.
template <typename Shares>
Shares in_proportion(const Shares& window, Cycles total) {
  const int64_t whole = std::accumulate(window.begin(), window.end(), Cycles()).count();
  Shares shares = window;
  shares[0] = total;
  int64_t before = 0;
  for (size_t i = 0; whole > 0 && i < window.size(); ++i) {
    const int64_t after = before + window[i].count();
    shares[i] = Cycles(scaled(total.count(), after, whole) - scaled(total.count(), before, whole));
    before = after;
  }
  return shares;
}

}  // namespace npusim
