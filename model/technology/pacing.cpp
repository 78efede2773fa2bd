#include "technology/pacing.hpp"

namespace npusim {
namespace {

/// What turns the units of a batch's course into millijoules.
Amounts scale_of(const Die& die, const Batches& batches, double voltage) {
  const Amounts picojoules{sum_of(batches.switching) * die.switching_at(voltage),
                           die.technology().dram.energy_of(batches.dram)};
  return picojoules.over(batches.course.total()) * 1e-9;
}

/// The sum of `cores` copies of a profile that are evenly staggered, over the time between two.
Profile staggered(const Profile& of_a_core, int64_t cores) {
  constexpr int64_t steps = 1024;
  const double step = of_a_core.seconds() / real(cores * steps);
  Profile all;
  for (int64_t i = 0; i < steps; ++i) {
    Amounts sum;
    for (int64_t at = i; at < cores * steps; at += steps)
      sum += of_a_core.until(real(at + 1) * step) - of_a_core.until(real(at) * step);
    all.add(step, sum);
  }
  return all;
}

Pace pace_of(const Die& die, const Batches& batches, int64_t cores, double fps) {
  const double busy = batches.course.seconds();
  const double of_a_core = std::max(real(cores) * batches.frames / fps, busy);
  const double period = of_a_core / real(cores);
  // A pause that is shorter than the waking is spent awake.
  const double awake = std::min(busy + die.technology().idling.wake_seconds, of_a_core);
  const double voltage = die.technology().supply.voltage_for(batches.clock);
  const Amounts idle = die.draw_idle(voltage);
  const Amounts more = die.draw_awake(voltage) - idle;
  const auto one_batch = [&](double seconds, Amounts while_awake) {
    Profile profile;
    profile.add(awake - busy, while_awake * (awake - busy));
    profile.add(batches.course.changed(scale_of(die, batches, voltage), while_awake), 1);
    profile.add(seconds - awake, {});
    return profile;
  };
  const double core_awake = more.first / real(cores);
  return {batches.clock,
          awake < of_a_core ? awake : busy,
          awake < of_a_core ? die.technology().idling.wake_seconds : 0,
          {period, batches.frames, voltage, batches.switching, batches.dram, awake / of_a_core,
           std::min(awake / period, 1.0)},
          awake <= period ? one_batch(period, {core_awake, more.second}).changed({1, 1}, idle)
                          : staggered(one_batch(of_a_core, {core_awake, 0}), cores)
                                .changed({1, 1}, idle + Amounts{0, more.second})};
}

/// Whether a batch at this clock surely ends before the next arrives, and so has DDR to itself.
bool runs_alone(const Batches& at_full_speed, double clock, double fps) {
  return at_full_speed.course.seconds() * at_full_speed.clock / clock <= at_full_speed.frames / fps;
}

}  // namespace

Pace full_pace_of(const Die& die, const Batches& at_full_speed) {
  const double busy = at_full_speed.course.seconds();
  const double count = real(at_full_speed.count);
  return {at_full_speed.clock,
          busy,
          0,
          {busy / count, at_full_speed.frames, die.voltage(), at_full_speed.switching,
           at_full_speed.dram},
          at_full_speed.course.changed(scale_of(die, at_full_speed, die.voltage()) * count,
                                       die.draw_awake(die.voltage()))};
}

Pace racing_pace_of(const Die& die, const Batches& at_full_speed, double fps,
                    const SimulateBatches& simulate) {
  const int64_t cores = at_full_speed.count;
  if (cores > 1 && runs_alone(at_full_speed, at_full_speed.clock, fps))
    return pace_of(die, simulate(Hertz(saturate(at_full_speed.clock)), true), cores, fps);
  return pace_of(die, at_full_speed, cores, fps);
}

/// DDR keeps its speed, so a batch's time grows less than the clock's period does. The first try
/// therefore keeps up, and the secant method takes it from there.
std::optional<Pace> slower_pace_of(const Die& die, const Batches& at_full_speed, double fps,
                                   const SimulateBatches& simulate) {
  constexpr int most_tries = 4;
  constexpr double aim = 0.998;
  constexpr double least_step = 0.99;
  const double period = real(at_full_speed.count) * at_full_speed.frames / fps;
  const double floor = die.technology().supply.clock_at_the_floor();
  Batches slowest = at_full_speed;
  double clock = slowest.clock * slowest.course.seconds() / (aim * period);
  for (int tries = 0; tries < most_tries; ++tries) {
    clock = std::floor(std::max({clock, floor, 1e6}));
    if (clock > least_step * slowest.clock) break;
    Batches tried = simulate(Hertz(saturate(clock)), runs_alone(at_full_speed, clock, fps));
    const double seconds = tried.course.seconds();
    const double clocked_cycles =
        (seconds - slowest.course.seconds()) / (1 / clock - 1 / slowest.clock);
    clock =
        clocked_cycles > 0 ? 1 / (1 / clock + (aim * period - seconds) / clocked_cycles) : floor;
    if (seconds <= period) slowest = std::move(tried);
  }
  if (die.technology().supply.voltage_for(slowest.clock) >= die.voltage()) return std::nullopt;
  return pace_of(die, slowest, at_full_speed.count, fps);
}

}  // namespace npusim
