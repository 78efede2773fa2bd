#include "machines/gpnpu/hardware/region_memo.hpp"

#include "core/recent_values.hpp"
#include "machines/gpnpu/program/work_key.hpp"

namespace npusim::gpnpu {
namespace {

struct RememberedRun {
  sc_core::sc_time time;
  std::vector<Owned> ledger;  ///< Of the region's steps.
  Totals::Counts counts;
  IssueCycles ahead;  ///< At its end.
};

/// Each takes about a kilobyte.
constexpr size_t kRememberedRuns = 4096;

}  // namespace

RegionMemo::RegionMemo(RunContext& context, const Parameters& chip)
    : context_(context), core_(key_of_core(chip)) {}

CacheKey RegionMemo::key_of(const Region& region, int64_t first_weight, const Stream& weights,
                            const IssueCycles& ahead) const {
  KeyWriter key;
  key.add_whole(core_);
  key.add_whole(work_of(region));
  key.add_whole(ahead);
  key.add(context_.clock.frequency().real(), first_weight, weights.buffer.address.count(),
          weights.buffer.size.count(), weights.is_ring(), region.resident_weights.address.count());
  for (const auto* transfers : {&region.loads, &region.broadcasts, &region.stores}) {
    for (const Transfer& transfer : *transfers) key.add(transfer.ocm.address.count());
  }
  return key.key();
}

void RegionMemo::run(const Region& region, int64_t first_weight, size_t first_step,
                     StreamTable& streams, StallTracker& stalls,
                     const std::function<void()>& simulate) {
  thread_local RecentValues<CacheKey, RememberedRun, CacheKey::Hash> earlier(kRememberedRuns);
  // A job that may skip has cheaper ways, whose results are not exact.
  if (!context_.may_remember || context_.may_skip || !region.streams.empty() ||
      !streams.weights().is_complete() || !streams.refill().is_complete())
    return simulate();
  bool is_remembered = true;
  const auto record = [&] {
    is_remembered = false;
    const size_t end = first_step + steps_of(region);
    const RememberedRun before{
        time_now(), stalls.steps(first_step, end), context_.totals.read(), {}};
    simulate();
    Totals::Counts of_the_core;
    of_the_core.others = context_.totals.read().since(before.counts).others;
    return RememberedRun{time_now() - before.time, stalls.steps(first_step, end) - before.ledger,
                         of_the_core, stalls.ahead};
  };
  const auto known = earlier.value_of(
      key_of(region, first_weight, streams.weights().stream, stalls.ahead), record);
  if (!is_remembered) return;
  stalls.book_again(known->ledger, first_step);
  stalls.ahead = known->ahead;
  context_.totals.add(known->counts);
  sc_core::wait(Clock::checked(known->time));
}

}  // namespace npusim::gpnpu
