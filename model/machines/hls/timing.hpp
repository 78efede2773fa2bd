// How long a layer takes, as closed forms drawn from synthesis reports. The hardware replays them.
#pragma once

#include "machines/hls/design.hpp"

namespace npusim::hls {

/// A layer as the loop that HLS makes of it. Times are in cycles.
struct Loop {
  int64_t steps = 1;     ///< In one inference.
  int64_t interval = 1;  ///< Between the starts of two steps.
  int64_t depth = 1;     ///< From a step's start to its end.
  /// The cycles to enter the loop, which an inference does only once the one before has left. Unset
  /// where the loop rewinds (runs on without a pause), so that inferences overlap in it.
  std::optional<int64_t> call = {};
};
Loop loop_of(const Layer& layer, const Parameters& model);

/// A streaming window walks over its padding too, as a ZeroPadding layer sends it.
inline int64_t padded_size(const WindowAxis& axis) {
  return std::max(axis.pad_before + axis.input, (axis.output - 1) * axis.stride + axis.extent());
}

}  // namespace npusim::hls
