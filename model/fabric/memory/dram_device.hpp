#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <string>

#include "core/arithmetic.hpp"

namespace npusim {

/// In command clocks, under JEDEC's names. `_l` holds within a bank group, and `_s` between two.
struct DramTimings {
  int64_t cl = 0;
  int64_t cwl = 0;
  int64_t rcd = 0;
  int64_t rp = 0;
  int64_t ras = 0;
  int64_t rc = 0;
  int64_t rtp = 0;
  int64_t wr = 0;
  int64_t ccd_s = 0;
  int64_t ccd_l = 0;
  int64_t rrd_s = 0;
  int64_t rrd_l = 0;
  int64_t faw = 0;
  int64_t rfc = 0;
  int64_t refi = 0;
  /// From one command to the next, where the bus turns round.
  int64_t read_to_write = 0;
  int64_t write_to_read_s = 0;
  int64_t write_to_read_l = 0;
};

/// Some bits of a burst's number within its channel.
struct AddressField {
  int64_t shift = 0;
  int64_t values = 1;  ///< A power of two.

  int64_t of(int64_t burst) const { return (burst >> shift) & (values - 1); }
};

/// What one channel and its interface on the chip draw.
struct DramPower {
  int64_t data_pins = 0;
  // Picojoules a bit, above the standby power.
  double read = 0;
  double write = 0;
  double interface_read = 0;
  double interface_write = 0;
  double activate = 0;  ///< Nanojoules to open and close a row.
  // Milliwatts.
  double standby = 0;
  double power_down = 0;
  double self_refresh = 0;
};

/// One channel with one rank, as a device file describes it.
struct DramDevice : DramTimings {
  static constexpr int64_t kMostBanks = 64;

  std::string name;
  double period = 0;  ///< Of the command clock, in seconds.
  int64_t burst_bytes = 1;
  int64_t burst_clocks = 1;
  AddressField row;
  AddressField bank;  ///< Within its group.
  AddressField group;
  AddressField column;
  std::optional<DramPower> power;

  int64_t banks() const { return group.values * bank.values; }
  int64_t bank_of(int64_t burst) const { return group.of(burst) * bank.values + bank.of(burst); }
  int64_t page_bytes() const { return column.values * burst_bytes; }
  double peak_rate() const { return real(burst_bytes) / (real(burst_clocks) * period); }

  /// The seconds of work that one refresh more or less changes by 0.2% at most.
  double steady_seconds() const { return 500 * real(rfc) * period; }

  /// The banks that neighbouring bursts take turns in.
  int64_t lanes() const { return int64_t{1} << column.shift; }
  /// A stripe is the neighbouring bursts that lie in one row of each of the `lanes()` banks.
  int64_t stripe_bursts() const { return lanes() * column.values; }
  /// Clocks from one burst of a stripe to the next.
  int64_t pace() const {
    const bool alternates = group.shift == 0 && group.values > 1;
    return std::max(ccd_s, alternates ? ceil_div(ccd_l, group.values) : ccd_l);
  }

  /// A compiler's guess at the share of the peak that one long stream gets.
  double stream_share() const {
    return ratio(burst_clocks, pace()) * (1 - ratio(rtp + rp + rfc + rcd, refi));
  }
  /// A compiler's guess at how many times slower than one long stream the bytes move, when they lie
  /// in runs of `run` bytes that are `pitch` apart.
  double slowdown(int64_t run, int64_t pitch) const {
    const int64_t alignment = std::gcd(std::gcd(run, pitch), burst_bytes);
    const double bursts = ratio(run + burst_bytes - alignment, burst_bytes);
    const int64_t stripe = stripe_bursts() * burst_bytes;
    const double activates = std::max(std::min(ratio(pitch, stripe), 1.0), ratio(run, stripe)) *
                             std::min(bursts, real(lanes()));
    const int64_t stripes = banks() / lanes();
    const int64_t visited =
        pitch % stripe == 0 ? stripes / std::gcd(stripes, pitch / stripe) : stripes;
    const double per_activate = std::max(
        {real(rrd_s), real(faw) / 4, real(rc) / (real(visited) * std::min(bursts, real(lanes())))});
    return std::max(bursts, activates * per_activate / real(pace())) / ratio(run, burst_bytes);
  }
};

}  // namespace npusim
