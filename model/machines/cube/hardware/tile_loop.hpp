#pragma once

#include "fabric/run_context.hpp"
#include "fabric/skipping/steady_loop.hpp"
#include "machines/cube/hardware/activity.hpp"

namespace npusim::cube {

/// The tiles that the cores go through in one run of a kernel. Once they work steadily, runs of
/// tiles that lie ahead are taken out. The turns of the loop are the tiles that remain.
class TileLoop {
 public:
  /// The tiles that were taken out: their time, and what each core would have done in it.
  struct Skipped {
    Cycles cycles;
    std::vector<Activity> activities;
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
  int64_t period_;  ///< Of the tiles' work, where the windows are whole periods; or 1.
  SteadyLoop loop_;
  int64_t turns_;
  int64_t begun_ = 0;  ///< Turns, by the core that leads.
  /// From each of these turns on, so many tiles have been taken out.
  std::vector<std::pair<int64_t, int64_t>> gaps_{{0, 0}};
  int64_t even_until_;  ///< The tiles since the windows' restart are alike, up to this one.
  std::vector<Activity> activities_before_;  ///< When the present window began.
  Totals::Counts counts_before_;
  Skipped skipped_;
};

}  // namespace npusim::cube
