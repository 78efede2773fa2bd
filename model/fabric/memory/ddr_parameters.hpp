#pragma once

#include <cstdint>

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
  int64_t ddr_queue = 1;  ///< Requests that it takes before it holds the next one back.

  double shared_left() const { return shared_bandwidth - background; }
  double read_left() const {
    return shared_bandwidth > 0 ? read_bandwidth : read_bandwidth - background;
  }
};

}  // namespace npusim
