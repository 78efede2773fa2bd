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
};

/// What a run asked of its DDR. Its simulations follow each other.
struct RequestLog {
  std::vector<DramRequest> requests;
  int64_t bursts = 0;  ///< In all. Past the limit of a trace, requests are only counted.
  int64_t burst_bytes = 64;
  double period = 0;  ///< Of the clock that requests are timed in, in seconds.
  double start = 0;   ///< Of the present simulation, likewise.
};

}  // namespace npusim
