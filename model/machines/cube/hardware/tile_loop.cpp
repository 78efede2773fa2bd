#include "machines/cube/hardware/tile_loop.hpp"

namespace npusim::cube {
namespace {

/// The unit, in tiles, in which to look for a steady state. The outer operand is loaded once a
/// period, so short periods are compared whole. Within long ones, comparing single tiles settles
/// sooner.
int64_t period_to_compare(const Kernel& kernel) {
  if (!kernel.multiplies()) return 1;
  constexpr int64_t tiles_to_settle = 30;
  const int64_t period = std::max(kernel.into_l1[0].period, kernel.into_l1[1].period);
  return 4 * period < kernel.tiles / period * tiles_to_settle ? period : 1;
}

/// What all cores move to or from DDR for the tiles from `first` up to `end`.
Bytes ddr_bytes(const Traffic& traffic, int64_t first, int64_t end) {
  const auto before = [&](int64_t tile) {
    return scaled(traffic.ddr.count(), std::min(ceil_div(tile, traffic.period), traffic.times),
                  traffic.times);
  };
  return Bytes(before(end) - before(first));
}

/// Whether a core spent its time alike in two windows. A queue that slowly fills
/// at the memory keeps a pipe busy for longer, well before it changes the core's pace.
bool is_spent_alike(const Activity& a, const Activity& b) {
  constexpr double same_within = 0.001;
  const double a_cycles = std::accumulate(a.owned.begin(), a.owned.end(), Cycles()).real();
  const double b_cycles = std::accumulate(b.owned.begin(), b.owned.end(), Cycles()).real();
  const auto are_alike = [&](double of_a, double of_b) {
    return std::abs(of_a / a_cycles - of_b / b_cycles) < same_within;
  };
  for (size_t pipe = 0; pipe < kPipes; ++pipe) {
    if (!are_alike(a.busy[pipe], b.busy[pipe]) ||
        !are_alike(a.owned[pipe].real(), b.owned[pipe].real()))
      return false;
  }
  return true;
}

}  // namespace

TileLoop::TileLoop(RunContext& context, const Kernel& kernel, ReadActivities activities)
    : context_(context),
      kernel_(kernel),
      activities_(std::move(activities)),
      period_(period_to_compare(kernel)),
      loop_(kernel.cores, period_),
      turns_(kernel.tiles),
      even_until_(end_of_even_work(0)) {}

int64_t TileLoop::tile_of(int64_t turn) {
  begun_ = std::max(begun_, turn + 1);
  return turn + std::find_if(gaps_.rbegin(), gaps_.rend(), [&](const auto& gap) {
                  return gap.first <= turn;
                })->second;
}

/// The first tile after `tile` at which the pattern of loads changes: an operand with a long period
/// is loaded again, or an operand's loads end.
int64_t TileLoop::end_of_even_work(int64_t tile) const {
  int64_t end = kernel_.tiles;
  for (const Traffic& operand : kernel_.into_l1) {
    const int64_t last = operand.period * operand.times;
    if (tile < last)
      end = std::min(end, operand.period > period_ ? round_up(tile + 1, operand.period) : last);
  }
  return end;
}

void TileLoop::end_turn(int64_t core) {
  if (!context_.may_skip) return;
  const SteadyLoop::Finding finding = loop_.end_turn(core);
  if (finding == SteadyLoop::Finding::none) return;
  const int64_t next_tile = begun_ + gaps_.back().second;
  const int64_t windows = (even_until_ - 1 - next_tile) / loop_.window();
  const std::vector<Activity> now = activities_();
  std::vector<Activity> window(kernel_.cores);
  for (size_t i = 0; i < window.size() && !activities_before_.empty(); ++i)
    window[i] = now[i].since(activities_before_[i]);
  std::swap(window, last_window_);
  if (finding == SteadyLoop::Finding::steady && windows > 0 &&
      std::equal(window.begin(), window.end(), last_window_.begin(), is_spent_alike))
    skip_windows(next_tile, windows);
  if (const int64_t stored = tile_of(loop_.turns() - 1); stored >= even_until_) {
    even_until_ = end_of_even_work(stored);
    loop_.restart();
  }
  activities_before_ = now;
  counts_before_ = context_.totals.read();
}

void TileLoop::skip_windows(int64_t first_tile, int64_t windows) {
  const int64_t tiles = windows * loop_.window();
  gaps_.emplace_back(begun_, gaps_.back().second + tiles);
  turns_ -= tiles;

  const double window_cycles = context_.clock.fractional_cycles(loop_.window_time());
  const Cycles cycles(ceil_to_int(window_cycles * real(windows)));
  skipped_.cycles += cycles;
  skipped_.activities.resize(last_window_.size());
  for (size_t core = 0; core < last_window_.size(); ++core) {
    Activity activity = last_window_[core];
    activity.owned = in_proportion(activity.owned, cycles);
    // An instruction counts when it ends, so one that began before the window may count in it.
    for (double& busy : activity.busy) busy = std::min(busy, window_cycles) * real(windows);
    skipped_.activities[core] += activity;
  }

  Bytes read = ddr_bytes(kernel_.into_ub, first_tile, first_tile + tiles);
  for (const Traffic& operand : kernel_.into_l1)
    read += ddr_bytes(operand, first_tile, first_tile + tiles);
  const Totals::Counts gain =
      context_.totals.read()
          .since(counts_before_)
          .memory_repeated(windows, read, ddr_bytes(kernel_.out, first_tile, first_tile + tiles));
  context_.totals.add(gain);
  skipped_.bytes += gain.bytes();
}

}  // namespace npusim::cube
