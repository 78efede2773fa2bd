#pragma once

#include <map>

#include "fabric/run_context.hpp"
#include "machines/gpnpu/hardware/stall_tracker.hpp"
#include "machines/gpnpu/hardware/stream_table.hpp"

namespace npusim::gpnpu {

/// Lets a core that has the chip to itself skip regions that it has simulated before. Between two
/// regions only the fetching of weights can be under way, and the core is at rest when no weights
/// are being fetched either. A segment is the regions from one rest to the next, or on a DRAM
/// device to the first one after `RunContext::shortest_repeat`. Equal regions from the same kind of
/// rest take the same time, but for where their buffers lie among the OCM's banks.
class SkipCache {
 public:
  /// `first_steps` are those of the program's regions in the ledger.
  SkipCache(RunContext& context, const Program& program, const std::vector<size_t>& first_steps,
            StreamTable& streams, StallTracker& stalls);

  /// Lets the time of a known segment pass, if one begins with region `first`. Gives the region
  /// after it, or else `first`.
  size_t skip_from(size_t first);
  /// Call these around the regions that are simulated, from `first` up to `end`.
  void before(size_t first, size_t end);
  void after(size_t first, size_t end);

 private:
  enum class Rest { none, buffer_is_full, all_are_fetched };

  struct Segment {
    Rest rest = Rest::none;
    std::vector<size_t> kinds;     ///< Of its regions.
    std::vector<Owned> ledger;     ///< Of their steps.
    std::vector<Bytes> ddr_bytes;  ///< During each region.
    Totals::Counts counts;
    int64_t fetched_weights = 0;
    int64_t used_weights = 0;
    sc_core::sc_time start;
  };

  Rest present_rest() const;
  bool can_replace(const Segment& segment, size_t first) const;
  std::vector<Owned> ledger_of(size_t first, size_t end) const;

  RunContext& context_;
  const Program& program_;
  const std::vector<size_t>& first_steps_;
  Flow& weights_;
  std::vector<Bytes>& ddr_bytes_;
  Bytes& moved_;
  StallTracker& stalls_;
  std::vector<size_t> kinds_;  ///< Regions that do the same work have the same number.
  std::map<size_t, std::vector<Segment>> by_first_kind_;
  /// The segment being simulated. Until it ends, its counts and weights are the totals at its
  /// start.
  std::optional<Segment> open_;
  std::vector<Owned> ledger_before_;
  std::vector<Bytes> ddr_bytes_before_;
};

}  // namespace npusim::gpnpu
