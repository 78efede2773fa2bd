#pragma once

#include <systemc>

#include "core/errors.hpp"
#include "core/quantities.hpp"
#include "fabric/now.hpp"

namespace npusim {

/// Converts between cycles and SystemC time. No clock signal toggles, so idle time costs nothing.
class Clock {
 public:
  /// The SystemC report type that `span` raises past the time limit. It is not one of our errors,
  /// because the kernel keeps only the text of any other exception that leaves a process.
  static constexpr const char* kTimeLimitReport = "/gpnpu-sim/time-limit";

  explicit Clock(Hertz frequency)
      : frequency_(frequency),
        period_(sc_core::sc_time(1 / frequency.real(), sc_core::SC_SEC).value()) {}

  Hertz frequency() const { return frequency_; }

  sc_core::sc_time span(double cycles) const {
    const double ticks = cycles * static_cast<double>(period_);
    check_time_left(ticks);
    return sc_core::sc_time::from_value(static_cast<sc_dt::uint64>(ticks));
  }
  sc_core::sc_time span(Cycles cycles) const {
    check_time_left(cycles.real() * static_cast<double>(period_));
    return sc_core::sc_time::from_value(cycles.count() * period_);
  }
  /// Refuses a time that would end past the limit, as `span` does.
  static const sc_core::sc_time& checked(const sc_core::sc_time& time) {
    check_time_left(static_cast<double>(time.value()));
    return time;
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
  Cycles now() const { return cycles(time_now()); }

 private:
  static constexpr double kLastTick = 4e18;

  static void check_time_left(double ticks) {
    if (ticks + static_cast<double>(time_now().value()) > kLastTick) report_the_limit();
  }
  [[gnu::cold]] static void report_the_limit() {
    const double days = kLastTick * sc_core::sc_get_time_resolution().to_seconds() / 86'400;
    SC_REPORT_ERROR(
        kTimeLimitReport,
        fmt::format("the run would last past the limit of {:.3g} days of simulated time", days)
            .c_str());
  }

  Hertz frequency_;
  sc_dt::uint64 period_;
};

}  // namespace npusim
