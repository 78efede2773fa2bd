#include "technology/pacing.hpp"

namespace npusim {

Pace pace_of(const Die& die, const Batch& batch, double fps) {
  const double busy = batch.course.seconds();
  const double period = fps > 0 ? std::max(batch.frames / fps, busy) : busy;
  const double wake = die.technology().idling.wake_seconds;
  // A pause that is shorter than the waking is spent awake.
  const double awake = std::min(busy + wake, period);
  const double voltage = die.technology().supply.voltage_for(batch.clock);
  Pace pace{
      batch.clock,
      awake < period ? awake : busy,
      {period, batch.frames, voltage, batch.switching, batch.dram, awake / period, awake / period},
      {}};

  const Amounts counted = batch.course.total();
  const Amounts picojoules{sum_of(batch.switching) * die.switching_at(voltage),
                           die.technology().dram.energy_of(batch.dram)};
  const Amounts scale{counted.first > 0 ? picojoules.first / counted.first : 0,
                      counted.second > 0 ? picojoules.second / counted.second : 0};
  pace.millijoules.add(awake - busy, die.draw_awake(voltage) * (awake - busy));
  pace.millijoules.add(batch.course.changed(scale * 1e-9, die.draw_awake(voltage)), 1);
  pace.millijoules.add(period - awake, die.draw_idle(voltage) * (period - awake));
  return pace;
}

/// DDR keeps its speed, so a batch's time grows less than the clock's period does. The first try
/// therefore keeps up, and the secant method takes it from there.
std::optional<Pace> slower_pace_of(const Die& die, const Batch& at_full_speed, double fps,
                                   const std::function<Batch(Hertz)>& simulate) {
  constexpr int most_tries = 4;
  constexpr double aim = 0.998;
  constexpr double least_step = 0.99;
  const double period = at_full_speed.frames / fps;
  const double floor = die.technology().supply.clock_at_the_floor();
  Batch slowest = at_full_speed;
  double clock = slowest.clock * slowest.course.seconds() / (aim * period);
  for (int tries = 0; tries < most_tries; ++tries) {
    clock = std::floor(std::max({clock, floor, 1e6}));
    if (clock > least_step * slowest.clock) break;
    Batch tried = simulate(Hertz(saturate(clock)));
    const double seconds = tried.course.seconds();
    const double clocked_cycles =
        (seconds - slowest.course.seconds()) / (1 / clock - 1 / slowest.clock);
    clock =
        clocked_cycles > 0 ? 1 / (1 / clock + (aim * period - seconds) / clocked_cycles) : floor;
    if (seconds <= period) slowest = std::move(tried);
  }
  if (die.technology().supply.voltage_for(slowest.clock) >= die.voltage()) return std::nullopt;
  return pace_of(die, slowest, fps);
}

}  // namespace npusim
