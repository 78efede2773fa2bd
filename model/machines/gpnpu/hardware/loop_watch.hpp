#pragma once

#include "fabric/run_context.hpp"
#include "machines/gpnpu/hardware/stall_tracker.hpp"
#include "machines/gpnpu/hardware/stream_table.hpp"

namespace npusim::gpnpu {

/// Follows one core through the longer of a region's loops, over passes or over tiles, and can cut
/// turns out of it. A phase is a run of turns that all do the same work, and a window is some turns
/// of a phase. The core has a steady pace once two windows take the same time for a turn, and each
/// DMA keeps in step with the array, so that no ring fills or empties.
class LoopWatch {
 public:
  /// What two such windows showed.
  struct Pace {
    int64_t turns = 0;
    double cycles_a_turn = 0;
    std::vector<Owned> ledger;  ///< Of the region's steps.
    Totals::Counts counts;
  };
  /// What some turns would move.
  struct Traffic {
    Bytes read;  ///< From DDR.
    Bytes written;
    Bytes gathered;
    Bytes shared_weights;  ///< That this core would send or receive.
  };

  /// The steps of a turn, or 0 where the region has too few turns to skip any.
  static int64_t steps_of_a_turn(const Loops& loops);

  /// `first_step` is the region's in the ledger.
  LoopWatch(RunContext& context, const Parameters& chip, const Region& region, size_t first_step,
            StreamTable& streams, StallTracker& stalls);

  /// Moves on to the next turn that is not cut out, and gives how many it has passed over.
  int64_t next_turn();
  bool begins_a_phase() const { return turn_ == phase_start_; }
  /// Forgets all windows, as the work of some core has changed.
  void restart();
  /// Ends a window if one is due. True if it did, and the pace is steady.
  bool measure();
  const std::optional<Pace>& pace() const { return pace_; }

  // These need a pace, and speak of the turns after the present one.
  int64_t most_turns() const;
  /// False where turns are long and short in a rhythm, and so many would cut into it.
  bool keeps_the_rhythm(int64_t turns) const;
  Cycles cycles_of(int64_t turns) const;
  Traffic traffic_of(int64_t turns) const;
  /// Takes them out of the loop and its flows, and credits `cycles` to the ledger in their place.
  void cut_out(int64_t turns, Cycles cycles);

 private:
  /// The end of a window.
  struct Mark {
    int64_t turn = 0;
    sc_core::sc_time time;
    std::vector<int64_t> asked;  ///< Of each of `flows_`.
    std::vector<int64_t> meetings;
    std::vector<Owned> ledger;
    Totals::Counts counts;
  };

  bool is_over_passes() const { return steps_ > region_.loops.chunks; }
  int64_t end_of_phase() const;
  bool is_window_due() const;
  /// The requests in flight differ by this much from one moment to the next.
  int64_t in_flight_of(const Flow& flow) const {
    return burst_of(flow.stream, chip_).count() * chip_.ddr_outstanding;
  }
  int64_t gain_of_weights() const;
  int64_t gain_of(size_t flow) const { return flow + 1 == flows_.size() ? weights_gain_ : 0; }
  /// What a flow's DMA moves during the next `turns`.
  int64_t moved_in(size_t flow, int64_t turns) const {
    return bytes_of(flow, turn_ + 1, turns) + gain_of(flow) * turns;
  }
  bool keep_in_step(const Mark& from, const Mark& to) const;
  bool could_hide_a_stall() const;
  int64_t bytes_of(size_t flow, int64_t first, int64_t turns) const;
  int64_t weights_of(int64_t first, int64_t turns) const;
  int64_t room_in(size_t flow) const;
  std::vector<Owned> issued_in(int64_t turns) const;

  RunContext& context_;
  const Parameters& chip_;
  const Region& region_;
  size_t first_step_;
  StreamTable& streams_;
  StallTracker& stalls_;
  int64_t steps_;             ///< Of a turn.
  std::vector<Flow*> flows_;  ///< The region's, and then the weights'.

  int64_t turn_ = -1;  ///< The one whose commands are being dispatched.
  int64_t cut_turns_ = 0;
  int64_t phase_start_ = 0;
  int64_t phase_end_ = 0;
  int64_t measured_ = 0;  ///< Turns simulated since the restart.
  bool is_warm_ = false;
  sc_core::sc_time turn_began_;
  sc_core::sc_time shortest_turn_;  ///< Since the first window.
  sc_core::sc_time longest_turn_;
  std::vector<Mark> marks_;
  std::optional<Pace> pace_;
  int64_t weights_gain_ = 0;  ///< The bytes by which their buffer fills in a turn of that pace.
};

}  // namespace npusim::gpnpu
