#pragma once

#include "formats/measurements/measurement_table.hpp"

namespace npusim {

/// A way to move 1 MiB through one channel, as reports/README.md defines it.
struct DramPattern {
  std::string device;
  std::string kind;
  int64_t run = 1;
  int64_t streams = 1;
  int64_t write_streams = 0;
  int64_t spacing = 0;
  int64_t pitch = 0;
  /// Ramulator's efficiency. `reference.kind` says whether DRAMsim3 agrees within 5%.
  Measurement reference;
};

std::vector<DramPattern> read_dram_patterns(const std::string& path);

/// The share of the pins' peak that our controller reaches.
double efficiency_of(const DramPattern& pattern);

}  // namespace npusim
