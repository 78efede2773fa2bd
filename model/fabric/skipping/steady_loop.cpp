#include "fabric/skipping/steady_loop.hpp"

#include "fabric/now.hpp"

#include <algorithm>

namespace npusim {
namespace {

/// Times this close count as equal, which bounds the error of a skip. Turns differ by a few bytes,
/// and workers overtake each other at a shared memory, so times are seldom equal to the tick.
constexpr double kSameWithin = 3e-4;
/// In turns. Double buffers fall into short rhythms, and those of 2 or 3 turns fit this evenly.
constexpr int64_t kLeastWindow = 6;

}  // namespace

SteadyLoop::SteadyLoop(size_t workers, int64_t period)
    : ends_(workers), shortest_window_(round_up(kLeastWindow, period)) {
  open_window();
}

void SteadyLoop::restart() {
  first_turn_ = next_end_;
  for (const auto& ends : ends_) first_turn_ = std::min(first_turn_, count_of(ends));
  window_end_ = first_turn_;
  open_window();
}

/// Windows grow with the turns so far, so that a long or uneven rhythm averages out.
void SteadyLoop::open_window() {
  int64_t length = shortest_window_;
  while (8 * length <= window_end_ - first_turn_) length *= 2;
  next_end_ = window_end_ + length;
  arrived_ = std::count_if(ends_.begin(), ends_.end(),
                           [&](const auto& ends) { return count_of(ends) >= next_end_; });
}

SteadyLoop::Finding SteadyLoop::end_turn(size_t worker) {
  ends_[worker].push_back(time_now());
  if (count_of(ends_[worker]) != next_end_ || ++arrived_ < ends_.size()) return Finding::none;
  window_ = next_end_ - window_end_;
  window_end_ = next_end_;
  open_window();
  return are_windows_alike() ? Finding::steady : Finding::window_ended;
}

bool SteadyLoop::are_windows_alike() {
  if (window_end_ - 2 * window_ <= first_turn_) return false;
  sc_core::sc_time shortest = sc_core::sc_max_time();
  window_time_ = sc_core::SC_ZERO_TIME;
  for (const auto& ends : ends_) {
    for (const int64_t end : {window_end_ - window_, window_end_}) {
      const sc_core::sc_time time = ends[end - 1] - ends[end - 1 - window_];
      shortest = std::min(shortest, time);
      window_time_ = std::max(window_time_, time);
    }
  }
  return window_time_ - shortest < shortest * kSameWithin;
}

}  // namespace npusim
