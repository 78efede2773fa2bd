#pragma once

#include "machines/gpnpu/compiler/cost/pipeline_estimate.hpp"
#include "machines/gpnpu/compiler/cost/thresholds.hpp"
#include "machines/gpnpu/compiler/ir/mapping.hpp"

namespace npusim::gpnpu {

/// A guess at a region's cycles, to choose among options. No estimate reaches a result.
struct Estimate {
  double on_chip = 0;  ///< Issuing instructions, with the waits that nothing can hide.
  double ddr = 0;      ///< All DDR traffic but `first_fetch`.
  double first_fetch = 0;
  /// The part of `ddr` in which no weights can be fetched. Writes may have a channel of their own.
  double ddr_reads = 0;
  double after_weights = 0;  ///< The part of `on_chip` that is left when the last weight arrives.
  /// When its first read of a tensor goes to DDR: as it is launched, or only once the loader asks.
  enum class FirstRead { never, at_launch, on_demand } first_read = FirstRead::never;

  double with_weights_there() const { return std::max(on_chip, ddr); }
  double hidden_traffic() const { return ddr * thresholds::kHiddenTrafficShare; }
  double cost(const Conditions& conditions) const {
    // A team runs through its weights faster than one core, and so seldom has them ahead of time.
    const bool awaits = conditions.awaits_weights || conditions.ways > 1;
    const double after = std::max(ddr_reads, awaits ? after_weights : 0);
    return conditions.ddr_hides ? std::max({on_chip, ddr, first_fetch + after}) + hidden_traffic() +
                                      on_chip * thresholds::kHiddenWorkShare
                                : with_weights_there() + hidden_traffic();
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
  /// The cycles of the region's streams at DDR's pace.
  struct Streams {
    double reading = 0;  ///< Of what arrives while the array works.
    double loading = 0;  ///< The part of that which crosses the edge, and is no broadcast.
    double writing = 0;
    /// A stream starts with its region and ends with it, so nothing hides its two ends.
    double first_read = 0;
    double last_write = 0;
    /// Of the longest stream that is swept several times. All of it is needed in the first sweep.
    double swept = 0;
    int64_t sweeps = 1;
    double first_handover = 1;  ///< The share of the first store that DDR waits for.
  };
  /// Bytes, which count as many times as short runs make them slower.
  struct Reads {
    double overlapped = 0;
    double exclusive = 0;
  };

  double on_ddr(double read_bytes, double write_bytes) const;
  double on_read_channel(double read_bytes, double write_bytes) const;
  Reads add_reads(const Conditions& conditions, const Region& region);
  double add_writes(const Conditions& conditions, const Region& region);
  double tile_cycles(Buffering buffering) const;
  double paced_by_ddr(double tile_cycles) const;

  const Parameters& chip_;
  int64_t ways_;
  TileRun main_;
  TileRun leftover_;
  double in_turn_ = 0;  ///< Cycles in which nothing else can work.
  Streams streams_;
  double share_after_weights_ = 0;
  double streaming_ = 0;
  double streaming_reads_ = 0;
  Estimate traffic_;
};

inline Estimate estimate(const Conditions& conditions, const Region& region) {
  return RegionEstimator(conditions, region).with(region.buffering);
}

/// Cycles that DDR takes for one batch's bytes, while the cores with other batches move as many.
double ddr_cycles(double read_bytes, double write_bytes, const Parameters& chip);

}  // namespace npusim::gpnpu
