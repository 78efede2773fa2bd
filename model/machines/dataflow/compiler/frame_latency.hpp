#pragma once

#include "machines/dataflow/compiler/splits.hpp"
#include "machines/dataflow/compiler/wiring.hpp"

namespace npusim::dataflow {

/// Estimates how long one frame takes through the layers of a Wiring. It tracks when each stream
/// starts and ends at a few sample periods, and interpolates between the samples.
class FrameLatency {
 public:
  /// `periods` ascend.
  FrameLatency(const Network& network, const Parameters& chip,
               const std::vector<std::vector<Option>>& options, const std::vector<double>& periods);

  /// Call this after each layer that `wiring` gains.
  void follow(const Wiring& wiring);
  double cycles_at(double period) const;

 private:
  /// From the start of a stream's first row to the end of its last.
  struct Span {
    double start = 0;
    double end = 0;
  };
  struct AtPeriod {
    double period;
    std::vector<double> layer_cycles;
    std::vector<Span> streams;
    double latency = 0;
  };

  const Network& network_;
  const Parameters& chip_;
  std::vector<AtPeriod> samples_;
};

}  // namespace npusim::dataflow
