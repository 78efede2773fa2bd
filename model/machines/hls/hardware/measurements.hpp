#pragma once

#include "machines/hls/design.hpp"

namespace npusim::hls {

/// The time between inferences that follow each other at once, and that of one alone.
struct Timing {
  Cycles ii;
  Cycles latency;
};

struct Measurements {
  Timing network;
  std::vector<Timing> layers;  ///< Each on its own, as a synthesis report gives them.
  size_t slowest = 0;
  /// The batch's time before the slowest layer starts, until it ends, and after that.
  Cycles filling;
  Cycles streaming;
  Cycles draining;
};

/// Refuses a design that would take too long to simulate.
Measurements simulate(const Parameters& model, const Design& design, int64_t batch);

}  // namespace npusim::hls
