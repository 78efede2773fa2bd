#pragma once

#include <systemc>

#include "base/errors.hpp"
#include "base/quantities.hpp"

namespace npusim {

/// Converts between cycles and SystemC time. No clock signal toggles, so idle time costs nothing.
class Clock {
 public:
  explicit Clock(Hertz frequency)
      : frequency_(frequency),
        period_(sc_core::sc_time(1 / frequency.real(), sc_core::SC_SEC).value()) {}

  Hertz frequency() const { return frequency_; }

  sc_core::sc_time span(double cycles) const {
    constexpr double longest = 4e18;
    const double ticks = cycles * static_cast<double>(period_);
    if (ticks + static_cast<double>(sc_core::sc_time_stamp().value()) > longest) {
      fail("the run would last past the limit of {:.3g} days of simulated time",
           longest * sc_core::sc_get_time_resolution().to_seconds() / 86'400);
    }
    return sc_core::sc_time::from_value(static_cast<sc_dt::uint64>(ticks));
  }
  sc_core::sc_time span(Cycles cycles) const {
    span(cycles.real());
    return sc_core::sc_time::from_value(cycles.count() * period_);
  }
  /// The period is rounded to the time resolution, so real durations go by way of cycles.
  sc_core::sc_time of_seconds(double seconds) const { return span(seconds * frequency_.real()); }

  /// Rounds up.
  Cycles cycles(const sc_core::sc_time& time) const {
    return Cycles(static_cast<int64_t>((time.value() + period_ - 1) / period_));
  }
  double fractional_cycles(const sc_core::sc_time& time) const {
    return static_cast<double>(time.value()) / static_cast<double>(period_);
  }
  Cycles now() const { return cycles(sc_core::sc_time_stamp()); }

 private:
  Hertz frequency_;
  sc_dt::uint64 period_;
};

/// A resource that serves one request at a time, in the order of their arrival.
class Server {
 public:
  /// Gives the time at which the request is done.
  sc_core::sc_time reserve(const sc_core::sc_time& earliest, const sc_core::sc_time& duration) {
    free_at_ = std::max(free_at_, earliest) + duration;
    busy_ += duration;
    return free_at_;
  }

  const sc_core::sc_time& busy() const { return busy_; }

 private:
  sc_core::sc_time free_at_;
  sc_core::sc_time busy_;
};

}  // namespace npusim
