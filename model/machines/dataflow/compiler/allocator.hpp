#pragma once

#include <optional>

#include "machines/dataflow/compiler/cuts.hpp"
#include "machines/dataflow/compiler/frame_latency.hpp"
#include "machines/dataflow/compiler/splits.hpp"
#include "machines/dataflow/compiler/wiring.hpp"

namespace npusim::dataflow {

/// Gives a run of layers its resources, so that its slowest layer is as fast as they allow.
class Allocator {
 public:
  Allocator(const Network& network, const Parameters& chip);

  /// What layers `first` to `end` - 1 need at the least, with their buffers.
  Resources least(int64_t first, int64_t end, int64_t spill_from = Wiring::kNoSpill);
  /// The `spill_from` (see Wiring::restart) that sends the fewest skip connections through the host
  /// while the whole network fits in `memory` units. kNoSpill if no value is enough.
  int64_t spill_to_fit(int64_t memory);

  /// The context of layers `first` to `end` - 1, at the shortest period from `from_period` up.
  /// Gives nothing if the layers exceed `budget` or do not pack into the clusters.
  std::optional<Context> allocate(int64_t first, int64_t end, const Resources& budget,
                                  double from_period = 0, int64_t spill_from = Wiring::kNoSpill);

  /// An estimate for each context that starts at `first` and keeps to `budget`: that of one layer,
  /// that of two, and so on.
  std::vector<Estimate> estimates_from(int64_t first, const Resources& budget);
  /// Recomputes an estimate from `estimates_from` without interpolating its latency.
  Estimate exact_estimate(int64_t first, int64_t end, double period);

 private:
  void wire(int64_t first, int64_t end, int64_t spill_from);
  /// What the layers in `wiring_` take when each keeps to `period`, before any are merged.
  Resources used_at(double period) const;
  /// The wired layers that can share their partner's controller, and still keep to `period`.
  std::vector<int64_t> mergeable_at(double period) const;
  /// The wired layers at `period`, with as few merges as `budget` asks for.
  std::optional<Context> context_at(double period, const Resources& budget) const;
  /// Fills `ladder_`. Gives a coarser subset of its periods, for FrameLatency to sample.
  std::vector<double> build_ladder();

  /// One candidate period, with prefix sums of what the layers need to keep to it.
  struct Rung {
    double period;
    std::vector<Resources> before;
    std::vector<Bytes> weights_before;  ///< Including the copies that a split by width needs.
  };

  /// What the layers in `wiring_` take at the rung's period.
  Resources used_on(const Rung& rung) const;
  Estimate estimate(const Rung& rung, const FrameLatency& latency) const;

  const Network& network_;
  const Parameters& chip_;
  Wiring wiring_;
  std::vector<std::vector<Option>> options_;
  std::vector<Rung> ladder_;  ///< From the shortest period up.
  std::optional<FrameLatency> latency_;
};

}  // namespace npusim::dataflow
