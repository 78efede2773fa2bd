#pragma once

#include "results/request_log.hpp"
#include "results/timeline.hpp"

namespace npusim {

/// The events of simulations that follow each other, for --timeline and --dram-trace.
struct Recording {
  Timeline timeline;
  RequestLog requests;

  /// Adds the simulations of `other` after its own, with their memory from `base` on.
  void append(const Recording& other, int64_t base);
  /// The end of the memory that its requests reach.
  int64_t highest_address() const;
};

/// Refuses a recording that cannot be written whole. `advice` says how to make it smaller.
void check_recording_size(double slices, double bursts, std::string_view advice);
void check_recording_size(const Recording& recording, std::string_view advice);

}  // namespace npusim
