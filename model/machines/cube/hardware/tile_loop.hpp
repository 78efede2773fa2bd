#pragma once

#include "fabric/run_context.hpp"
#include "fabric/skipping/steady_loop.hpp"
#include "machines/cube/hardware/activity.hpp"

namespace npusim::cube {

/// The loop over tiles in one run of a kernel. Once the cores work at a steady pace, runs of tiles
/// are skipped and their time is extrapolated. A turn is a tile that is simulated.
class TileLoop {
 public:
  /// The time of the skipped tiles, and what each core would have done in that time.
  struct Skipped {
    Cycles cycles;
    std::vector<Activity> activities;
    Amounts bytes;  ///< Read and written.
  };
  /// Gives all that each core has done so far.
  using ReadActivities = std::function<std::vector<Activity>()>;

  TileLoop(RunContext& context, const Kernel& kernel, ReadActivities activities);

  int64_t turns() const { return turns_; }
  /// The tile of a turn that a core begins to load, or has loaded.
  int64_t tile_of(int64_t turn);
  /// A core has stored its next tile.
  void end_turn(int64_t core);

  const Skipped& skipped() const { return skipped_; }

 private:
  int64_t end_of_even_work(int64_t tile) const;
  void skip_windows(int64_t first_tile, int64_t windows);

  RunContext& context_;
  const Kernel& kernel_;
  ReadActivities activities_;
  int64_t period_;  ///< SteadyLoop's windows are multiples of this many tiles.
  SteadyLoop loop_;
  int64_t turns_;
  int64_t begun_ = 0;  ///< Turns begun by the core that is furthest ahead.
  /// Pairs of a turn and the number of tiles skipped before it.
  std::vector<std::pair<int64_t, int64_t>> gaps_{{0, 0}};
  int64_t even_until_;  ///< Up to this tile, the work is the same as at `loop_`'s last restart.
  std::vector<Activity> activities_before_;  ///< When the present window began.
  std::vector<Activity> last_window_;        ///< What each core did in the window that ended last.
  Totals::Counts counts_before_;
  Skipped skipped_;
};

}  // namespace npusim::cube
