#pragma once

#include <array>
#include <utility>
#include <vector>

#include "fabric/clock.hpp"

namespace npusim {

/// The cycles that each reason gained between two readings of a ledger.
template <size_t count>
std::array<Cycles, count> operator-(std::array<Cycles, count> now,
                                    const std::array<Cycles, count>& before) {
  for (size_t i = 0; i < count; ++i) now[i] -= before[i];
  return now;
}

template <size_t count>
std::vector<std::array<Cycles, count>> operator-(
    std::vector<std::array<Cycles, count>> now,
    const std::vector<std::array<Cycles, count>>& before) {
  for (size_t step = 0; step < now.size(); ++step) now[step] = now[step] - before[step];
  return now;
}

/// Gives every cycle one owner: a `Reason`, which is an enumeration with `count` values, and a step
/// of the program.
template <typename Reason, size_t count>
class CycleLedger {
 public:
  using Totals = std::array<Cycles, count>;

  CycleLedger(const Clock& clock, Reason first, size_t steps = 1)
      : clock_(clock), reason_(first), booked_to_(clock.now()), steps_(steps) {}

  /// Time from now on belongs to this owner, apart from cycles that are booked ahead.
  void set_reason(Reason reason, size_t step = 0) {
    if (reason == reason_ && step == step_) return;
    settle();
    reason_ = reason;
    step_ = step;
  }

  /// Books the next cycles, and gives the time from now to their end.
  sc_core::sc_time book(Reason reason, Cycles cycles, size_t step = 0) {
    settle();
    steps_[step][static_cast<size_t>(reason)] += cycles;
    booked_to_ += cycles;
    return clock_.span(booked_to_) - time_now();
  }

  /// The same for cycles of every reason.
  sc_core::sc_time book(const Totals& cycles, size_t step = 0) {
    sc_core::sc_time until;
    for (size_t i = 0; i < count; ++i) until = book(static_cast<Reason>(i), cycles[i], step);
    return until;
  }

  /// Books cycles that were skipped, and will pass on the clock later.
  void credit(Reason reason, Cycles cycles, size_t step) {
    steps_[step][static_cast<size_t>(reason)] += cycles;
    credit_ += cycles;
  }
  /// The same for the present owner.
  void credit(Cycles cycles) { credit(reason_, cycles, step_); }
  /// The cycles that were credited pass from now on, and so are not booked again.
  void spend_credit() {
    settle();
    booked_to_ += std::exchange(credit_, Cycles());
  }

  /// For a program that is longer than those before it.
  void grow_to(size_t steps) { steps_.resize(std::max(steps, steps_.size())); }

  /// The cycles of step 0 up to now, which is everything in a ledger of one step.
  const Totals& totals() { return steps()[0]; }
  const std::vector<Totals>& steps() {
    settle();
    return steps_;
  }

 private:
  void settle() {
    const Cycles now = clock_.now();
    if (now <= booked_to_) return;
    steps_[step_][static_cast<size_t>(reason_)] += now - booked_to_;
    booked_to_ = now;
  }

  Clock clock_;
  Reason reason_;
  size_t step_ = 0;
  Cycles booked_to_;
  Cycles credit_;
  std::vector<Totals> steps_;
};

}  // namespace npusim
