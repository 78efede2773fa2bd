#pragma once

#include "core/quantities.hpp"
#include "fabric/memory/dram_channel.hpp"

namespace npusim {

/// Deals addresses out to the channels. It is plain C++, and counts time in the device's clocks.
class DramController {
 public:
  /// `ddr` must have a device, and outlive the controller.
  DramController(const DdrParameters& ddr, const DramChannel::Answer& answer);
  DramController(const DramController&) = delete;
  DramController& operator=(const DramController&) = delete;

  /// Offers the bytes to their channels, and gives the number of bursts that they touch.
  int64_t offer(Bytes address, Bytes size, bool writes, int64_t clock, int64_t request);
  /// As `DramChannel::advance` and `DramChannel::drain`, over all channels.
  std::optional<int64_t> advance(int64_t now);
  int64_t drain();

  DramCounts& counts() { return counts_; }

 private:
  const DdrParameters& ddr_;
  DramCounts counts_;
  std::vector<DramChannel> channels_;
};

}  // namespace npusim
