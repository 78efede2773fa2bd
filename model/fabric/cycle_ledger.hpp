#pragma once

#include <array>

#include "fabric/clock.hpp"

namespace npusim {

/// Gives every cycle one owner. `Reason` is an enumeration with `count` values.
template <typename Reason, size_t count>
class CycleLedger {
 public:
  using Totals = std::array<Cycles, count>;

  CycleLedger(const Clock& clock, Reason first)
      : clock_(clock), reason_(first), booked_to_(clock.now()) {}

  /// Time from now on belongs to `reason`, apart from cycles that are booked ahead.
  void set_reason(Reason reason) {
    settle();
    reason_ = reason;
  }

  /// Books the next cycles, and gives the time from now to their end.
  sc_core::sc_time book(Reason reason, Cycles cycles) {
    settle();
    totals_[static_cast<size_t>(reason)] += cycles;
    booked_to_ += cycles;
    return clock_.span(booked_to_) - sc_core::sc_time_stamp();
  }

  /// Up to now.
  const Totals& totals() {
    settle();
    return totals_;
  }

 private:
  void settle() {
    const Cycles now = clock_.now();
    if (now <= booked_to_) return;
    totals_[static_cast<size_t>(reason_)] += now - booked_to_;
    booked_to_ = now;
  }

  Clock clock_;
  Reason reason_;
  Cycles booked_to_;
  Totals totals_{};
};

}  // namespace npusim
