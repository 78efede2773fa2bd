#pragma once

#include "machines/gpnpu/hardware/link.hpp"
#include "machines/gpnpu/hardware/loop_watch.hpp"

namespace npusim::gpnpu {

/// Skips the steady middle of long loops. The cores share the DDR and the link, so they skip the
/// same time together, once each has a steady pace or waits at a barrier. Nothing under way is
/// touched: the loops only get shorter, and the time is owed until the chip is idle.
class LoopSkipper : public sc_core::sc_interface {
 public:
  /// `link` is null on a chip that has none.
  LoopSkipper(RunContext& context, const Parameters& chip, Link* link)
      : context_(context), chip_(chip), link_(link) {}

  /// In the order of their numbers. The core's totals are those from `first_total` on.
  void add_core(StreamTable& streams, StallTracker& stalls, size_t first_total);

  void begin_job(int64_t core, bool is_undisturbed);
  /// The last core to end lets the owed time pass, so call it from a thread.
  void end_job(int64_t core);
  void set_waiting(int64_t core, bool waits);

  /// Gives the steps of a turn, or 0 if nothing of the region could be skipped. A run in full gets
  /// the same answer, so that its events come in the same order.
  int64_t begin_region(int64_t core, size_t region, size_t first_step);
  /// Call it before each turn, at the same point of the array's work. Gives the turns to pass over.
  int64_t begin_turn(int64_t core);
  /// The region's last command has been dispatched.
  void end_region(int64_t core);

 private:
  struct Watched {
    StreamTable& streams;
    StallTracker& stalls;
    size_t first_total;
    size_t end_of_totals;
    bool may_skip = false;  ///< It has a long job, which nothing disturbs.
    bool waits = false;
    std::optional<LoopWatch> loop = std::nullopt;
    int64_t turns = 0;  ///< Of the skip that is being planned.
  };

  void restart();
  bool are_all_steady() const;
  std::optional<Cycles> plan_turns();
  std::optional<LoopWatch::Traffic> planned_traffic();
  bool can_carry(const LoopWatch::Traffic& traffic, Cycles cycles) const;
  Totals::Counts planned_gain(const LoopWatch::Pace& newest, const LoopWatch::Traffic& traffic,
                              Cycles cycles) const;
  void try_to_skip(const LoopWatch::Pace& newest);

  RunContext& context_;
  const Parameters& chip_;
  Link* link_;
  std::deque<Watched> cores_;
};

}  // namespace npusim::gpnpu
