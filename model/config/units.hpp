#pragma once

#include <string>
#include <string_view>

namespace npusim {

/// What a parameter measures. Values are held in bytes, bytes a second, hertz, seconds, volts and
/// degrees Celsius.
enum class Unit {
  count,
  number,
  cycles,
  bytes_per_cycle,
  capacity,
  rate,
  frequency,
  time,
  voltage,
  temperature
};

/// Reads "16MB", "16 MiB", "128GBps" or "1.7 GHz". Capacities are binary, as vendors mean them; in
/// rates GB is 10^9 bytes and GiB is 2^30. A number without a unit is refused where it could mean
/// several things.
double parse_quantity(std::string_view text, Unit unit);

/// The same, but not rounded to whole bytes or hertz.
double parse_unrounded(std::string_view text, Unit unit);

/// Text that parse_quantity reads back as the same value.
std::string format_quantity(double value, Unit unit);

}  // namespace npusim
