#pragma once

#include "machines/gpnpu/compiler/cost/pipeline_estimate.hpp"
#include "machines/gpnpu/compiler/ir/mapping.hpp"

namespace npusim::gpnpu {

/// A guess at a region's cycles, to choose among options. No estimate reaches a result.
struct Estimate {
  double on_chip = 0;  ///< Issuing instructions, with the waits that nothing can hide.
  double ddr = 0;      ///< All DDR traffic but `first_fetch`.
  double first_fetch = 0;

  /// Traffic that is hidden still costs energy, so it breaks ties.
  double hidden_traffic() const { return ddr / 64; }
  /// On-chip work that DDR's time hides still counts a little, as it leaves less time to fetch
  /// ahead.
  double cost(const Conditions& conditions) const {
    return conditions.ddr_hides
               ? std::max(on_chip, ddr + first_fetch) + hidden_traffic() + on_chip / 8
               : std::max(on_chip, ddr) + hidden_traffic();
  }
};

/// Prices a region once, for any buffering.
class RegionEstimator {
 public:
  RegionEstimator(const Conditions& conditions, const Region& region);

  Estimate with(Buffering buffering) const;
  /// A lower bound for these tiles, with any buffering and any finer cut into passes or chunks.
  Estimate at_best() const;

 private:
  const Parameters& chip_;
  TileRun main_;
  TileRun leftover_;
  double in_turn_ = 0;  ///< Cycles in which nothing else can work.
  double stream_ends_ = 0;
  double streaming_ = 0;
  Estimate traffic_;
};

inline Estimate estimate(const Conditions& conditions, const Region& region) {
  return RegionEstimator(conditions, region).with(region.buffering);
}

/// Cycles that DDR takes for one batch's bytes, while the cores with other batches move as many.
double ddr_cycles(double read_bytes, double write_bytes, const Parameters& chip);

}  // namespace npusim::gpnpu
