// How a chip that is faster than its frame rate spends the time.
#pragma once

#include "technology/die.hpp"

namespace npusim {

/// Batches that were simulated side by side at some clock, on a core each. Cores that split a frame
/// count as one.
struct Batches {
  double clock = 0;
  int64_t count = 1;
  // Of one batch.
  double frames = 0;
  Parts switching;  ///< Picojoules, at the voltage of the chip's own clock.
  DramUse dram;
  /// When the energy on the chip is spent and when DDR's bytes move, each in any unit. It lasts as
  /// long as the batch.
  Profile course;
};

/// Runs the same program at another clock, on all cores or `alone` on one.
using SimulateBatches = std::function<Batches(Hertz clock, bool alone)>;

/// A way to run batches at a frame rate.
struct Pace {
  double clock = 0;
  double latency = 0;  ///< Seconds, with the waking.
  double waking = 0;
  Duty duty;
  Profile millijoules;  ///< On the chip and outside it.
};

/// All cores run batches back to back, in step.
Pace full_pace_of(const Die& die, const Batches& at_full_speed);

/// Batches arrive evenly at `fps`, and the cores take them in turn. Each runs at the full clock,
/// and then its core idles.
Pace racing_pace_of(const Die& die, const Batches& at_full_speed, double fps,
                    const SimulateBatches& simulate);

/// The same at the slowest clock that both keeps up and lowers the voltage, if there is one.
std::optional<Pace> slower_pace_of(const Die& die, const Batches& at_full_speed, double fps,
                                   const SimulateBatches& simulate);

}  // namespace npusim
