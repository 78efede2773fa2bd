#pragma once

#include "machines/gpnpu/compiler/cost/estimate.hpp"

namespace npusim::gpnpu {

/// Follows the fetch of the weights through a plan's regions, in their order. DDR works beside the
/// array, and fetches ahead in whatever time is left.
class WeightPrefetch {
 public:
  explicit WeightPrefetch(const Conditions& conditions);

  /// The cycles of the next region, with its waits for weights.
  double cycles_of(const Estimate& next) const;
  /// Goes past the next region, and gives its cycles.
  double pass(const Estimate& next);

 private:
  // All in cycles of DDR.
  double room_;
  double burst_;
  double in_flight_;   ///< A read's wait when all the DMA's slots hold bursts of weights.
  double unused_ = 0;  ///< The weights of the next region and all later ones.
  double ahead_ = 0;   ///< The part of those that has been fetched.
  bool has_begun_ = false;
};

}  // namespace npusim::gpnpu
