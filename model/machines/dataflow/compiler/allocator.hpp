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
  /// The `spill_from` that spills the fewest skips with which the whole network keeps to `memory`
  /// units. It spills none where that is not enough.
  int64_t spill_to_fit(int64_t memory);

  /// With the shortest period from `from_period` up. Nothing where the layers exceed `budget` or do
  /// not pack into the clusters.
  std::optional<Context> allocate(int64_t first, int64_t end, const Resources& budget,
                                  double from_period = 0, int64_t spill_from = Wiring::kNoSpill);

  /// For each context that starts at `first` and keeps to `budget`. The first has one layer, the
  /// next two, and so on.
  std::vector<Estimate> estimates_from(int64_t first, const Resources& budget);
  /// One of those again, without interpolating.
  Estimate exact_estimate(int64_t first, int64_t end, double period);

 private:
  void wire(int64_t first, int64_t end, int64_t spill_from);
  /// What the wired layers take when each keeps to `period`, before any are merged.
  Resources used_at(double period) const;
  /// The wired layers that can share their partner's controller, and still keep to `period`.
  std::vector<int64_t> mergeable_at(double period) const;
  /// The wired layers at `period`, with as few merges as `budget` asks for.
  std::optional<Context> context_at(double period, const Resources& budget) const;
  /// Gives some of its periods, far enough apart to follow a frame at each.
  std::vector<double> build_ladder();

  /// Running sums over the layers, when each keeps to one period.
  struct Rung {
    double period;
    std::vector<Resources> before;
    std::vector<Bytes> weights_before;  ///< With their copies.
  };

  /// Of the wired layers.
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
