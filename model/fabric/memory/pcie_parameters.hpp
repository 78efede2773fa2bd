#pragma once

#include <array>

#include "core/quantities.hpp"

namespace npusim {

/// Rates and packet sizes are those of the PCI Express base specification.
struct PcieParameters {
  int64_t generation = 3;
  int64_t lanes = 4;
  Bytes payload;            ///< The most data in one packet.
  double link_latency = 0;  ///< Seconds.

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
};

}  // namespace npusim
