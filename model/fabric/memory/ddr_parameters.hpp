#pragma once

#include <algorithm>
#include <memory>

#include "fabric/memory/dram_device.hpp"

namespace npusim {

/// Rates are in bytes a second, and times in seconds.
struct DdrParameters {
  double read_bandwidth = 0;
  double write_bandwidth = 0;
  /// Of a bus that reads and writes both cross, or 0 where they are independent.
  double shared_bandwidth = 0;
  /// Other masters' steady traffic, on the shared bus or else among the reads.
  double background = 0;
  double ddr_latency = 0;
  bool posts_writes = false;  ///< The flat DDR answers a write without its latency.
  int64_t ddr_queue = 1;      ///< Requests that the DDR accepts before it holds the next one back.

  /// Null for the flat DDR. With a device, the rates above are only the compilers' guesses.
  std::shared_ptr<const DramDevice> device = nullptr;
  int64_t channels = 1;
  int64_t interleave = 1;       ///< Bytes that go to one channel before the next.
  int64_t scheduler_queue = 1;  ///< Bursts that a channel holds, of reads and again of writes.
  int64_t background_burst = 1;
  int64_t background_streams = 1;

  /// Of all the device's channels.
  double pin_rate() const { return device->peak_rate() * real(channels); }
  /// An upper bound on the rate at which the chip can read.
  double most_read_rate() const {
    if (device) return pin_rate();
    return shared_bandwidth > 0 ? std::min(read_bandwidth, shared_left()) : read_left();
  }
  double shared_left() const { return shared_bandwidth - background; }
  double read_left() const {
    return shared_bandwidth > 0 ? read_bandwidth : read_bandwidth - background;
  }
};

}  // namespace npusim
