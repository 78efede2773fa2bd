#pragma once

#include <vector>

#include "core/quantities.hpp"

namespace npusim {

/// Neighbouring bursts of a DRAM, of which one is offered at each clock from `clock` on.
struct DramRequest {
  int64_t address = 0;
  int64_t bursts = 1;
  bool writes = false;
  int64_t clock = 0;
  int64_t bytes = 0;  ///< In place of `bursts`, where a trace gives a length.
};

/// What a run asked of its DDR. Its simulations follow each other.
struct RequestLog {
  std::vector<DramRequest> requests;
  /// All bursts, including those past the trace's limit, which `requests` leaves out.
  int64_t bursts = 0;
  int64_t burst_bytes = 64;
  double period = 0;  ///< The period of the requests' clock, in seconds.
  double start = 0;   ///< When the present simulation began, in seconds.
};

}  // namespace npusim
