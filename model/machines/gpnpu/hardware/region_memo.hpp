#pragma once

#include <functional>

#include "fabric/run_context.hpp"
#include "machines/gpnpu/hardware/stall_tracker.hpp"
#include "machines/gpnpu/hardware/stream_table.hpp"

namespace npusim::gpnpu {

/// Once a lone core has all its weights, a region without streams never leaves the core. It then
/// takes the very same ticks whenever it runs on such a core, whatever the DDR. A thread remembers
/// these runs, which a compiler's trials and a sweep's neighbouring designs share. No result can
/// tell whether a run was remembered.
class RegionMemo {
 public:
  RegionMemo(RunContext& context, const Parameters& chip);

  /// Lets a region's time pass from the end of its launch on, by `simulate` if it must.
  /// `first_weight` is in the weights' flow, and `first_step` in the ledger.
  void run(const Region& region, int64_t first_weight, size_t first_step, StreamTable& streams,
           StallTracker& stalls, const std::function<void()>& simulate);

 private:
  CacheKey key_of(const Region& region, int64_t first_weight, const Stream& weights,
                  const IssueCycles& ahead) const;

  RunContext& context_;
  CacheKey core_;
};

}  // namespace npusim::gpnpu
