#pragma once

#include <algorithm>
#include <array>

#include "core/quantities.hpp"

namespace npusim {

/// Rates and packet sizes are those of the PCI Express base specification.
struct PcieParameters {
  int64_t generation = 3;
  int64_t lanes = 4;
  Bytes payload;                 ///< The most data in one packet.
  double link_latency = 0;       ///< Seconds.
  Bytes write_burst = Bytes(1);  ///< What the device's DMA writes without a read request between.
  Bytes reads_ahead = Bytes(1);  ///< What it has asked for at any time, and not yet received.

  /// Framing, sequence number, header and checksum. A read request is this alone.
  static constexpr Bytes kPacketOverhead{24};
  static constexpr Bytes kLargestReadRequest{4096};

  /// Bytes a second in each direction, after the line code.
  double raw_rate() const {
    constexpr std::array<double, 5> transfers{2.5e9, 5e9, 8e9, 16e9, 32e9};
    return transfers.at(generation - 1) * (generation < 3 ? 8.0 / 10 : 128.0 / 130) / 8 *
           real(lanes);
  }

  Bytes on_the_wire(Bytes data) const {
    return data + kPacketOverhead * ceil_div(data.count(), payload.count());
  }

  /// Of data in full packets.
  double data_rate() const { return raw_rate() * payload.real() / on_the_wire(payload).real(); }

  /// A read request may not pass an earlier write. So during a burst of writes, reads go on only
  /// until those that were already asked for have arrived. Gives the share of the burst that is
  /// left.
  double share_of_writes_that_stalls_reads() const {
    return std::max(1 - reads_ahead.real() / write_burst.real(), 0.0);
  }

  /// The time that these transfers take from the way down, which reads use.
  double reading_seconds(Bytes read, Bytes written) const {
    return (read.real() + share_of_writes_that_stalls_reads() * written.real()) / data_rate();
  }
};

}  // namespace npusim
