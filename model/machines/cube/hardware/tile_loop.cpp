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
  if (finding == SteadyLoop::Finding::steady && windows > 0) skip_windows(next_tile, windows);
  if (const int64_t stored = tile_of(loop_.turns() - 1); stored >= even_until_) {
    even_until_ = end_of_even_work(stored);
    loop_.restart();
  }
  activities_before_ = activities_();
  counts_before_ = context_.totals.read();
}

void TileLoop::skip_windows(int64_t first_tile, int64_t windows) {
  const int64_t tiles = windows * loop_.window();
  gaps_.emplace_back(begun_, gaps_.back().second + tiles);
  turns_ -= tiles;

  const double window_cycles = context_.clock.fractional_cycles(loop_.window_time());
  const Cycles cycles(ceil_to_int(window_cycles * real(windows)));
  skipped_.cycles += cycles;
  const std::vector<Activity> now = activities_();
  skipped_.activities.resize(now.size());
  for (size_t core = 0; core < now.size(); ++core) {
    Activity activity = now[core].since(activities_before_[core]);
    activity.owned = in_proportion(activity.owned, cycles);
    // An instruction counts when it ends, so one that began before the window may count in it.
    for (double& busy : activity.busy) busy = std::min(busy, window_cycles) * real(windows);
    skipped_.activities[core] += activity;
  }

  Bytes read = ddr_bytes(kernel_.into_ub, first_tile, first_tile + tiles);
  for (const Traffic& operand : kernel_.into_l1)
    read += ddr_bytes(operand, first_tile, first_tile + tiles);
  context_.totals.add(
      context_.totals.read()
          .since(counts_before_)
          .memory_repeated(windows, read, ddr_bytes(kernel_.out, first_tile, first_tile + tiles)));
}

}  // namespace npusim::cube
