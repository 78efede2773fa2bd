#pragma once

#include <systemc>
#include <vector>

#include "results/profile.hpp"

namespace npusim {

/// The bytes that external memory read and wrote over time, in a fixed number of equal bins. The
/// bins widen as the simulation goes on.
class TrafficLog {
 public:
  /// Spreads the bytes evenly over the interval.
  void add(const sc_core::sc_time& start, const sc_core::sc_time& end, Amounts bytes);
  /// For a skipped interval: spreads the bytes as they were in one as long, which began at `model`.
  void add_like(const sc_core::sc_time& model, const sc_core::sc_time& start,
                const sc_core::sc_time& end, Amounts bytes);

  /// Up to `end`, which stands for so many `seconds`. Empty if nothing was moved.
  Profile profile(const sc_core::sc_time& end, double seconds) const;

 private:
  // Times are in ticks.
  void reach(double time);
  void spread(double start, double end, Amounts bytes);
  Amounts within(double start, double end) const;

  std::vector<Amounts> bins_;
  double width_ = 1;
};

}  // namespace npusim
