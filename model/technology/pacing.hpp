// How a chip that is faster than its frame rate spends the time.
#pragma once

#include "technology/die.hpp"

namespace npusim {

/// One batch on all cores, as simulated at some clock.
struct Batch {
  double clock = 0;
  double frames = 0;
  Parts switching;  ///< Picojoules, at the voltage of the chip's own clock.
  DramUse dram;
  /// When the energy on the chip is spent and when DDR's bytes move, each in any unit. It lasts as
  /// long as the batch.
  Profile course;
};

/// A way to run batches at a frame rate.
struct Pace {
  double clock = 0;
  double latency = 0;  ///< Seconds, with the waking.
  Duty duty;
  Profile millijoules;  ///< On the chip and outside it.
};

/// Runs the batch and then idles, until `fps` asks for the next. With an `fps` of 0 it never idles.
Pace pace_of(const Die& die, const Batch& batch, double fps);

/// The same at the slowest clock that both keeps up and lowers the voltage, if there is one.
/// `simulate(clock)` runs the same program at another clock.
std::optional<Pace> slower_pace_of(const Die& die, const Batch& at_full_speed, double fps,
                                   const std::function<Batch(Hertz)>& simulate);

}  // namespace npusim
