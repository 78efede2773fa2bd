#include "machines/gpnpu/hardware/skip_cache.hpp"

#include "core/number_key.hpp"

namespace npusim::gpnpu {
namespace {

/// All that a region's time depends on, but for its addresses.
NumberKey work_of(const Region& region) {
  NumberKey work;
  const auto& [passes, tiles, chunks, leftover_tiles] = region.loops;
  const auto& [loads, stores, stores_lead] = region.buffering;
  work.add(passes, tiles, chunks, leftover_tiles, loads, stores, stores_lead, region.branch.slices,
           region.holds_weights, region.weights.count(), region.weight_source,
           region.resident_weights.size.count(), region.streams.size());
  for (const Stream& stream : region.streams)
    work.add(stream.writes, stream.buffer.size.count(), stream.bytes.count(), stream.exclusive,
             stream.runs_ahead, stream.strip);
  for (const auto* transfers : {&region.loads, &region.broadcasts, &region.stores}) {
    work.add(transfers->size());
    for (const Transfer& transfer : *transfers) {
      work.add(transfer.cadence, transfer.bytes.count(), transfer.sweeps, transfer.ocm.size.count(),
               transfer.stream, transfer.stage);
      for (const auto& [rows, element_bytes, addresses] : {transfer.edge, transfer.leftover_edge})
        work.add(rows, element_bytes, addresses);
    }
  }
  for (const auto* stages : {&region.stages, &region.leftover_stages}) {
    work.add(stages->size());
    for (const Stage& stage : *stages) {
      const auto& [mac, drain, simple, requantize, nonlinear, divide, gather, hop, crossing] =
          stage.instructions;
      work.add(stage.cadence, stage.precision, stage.weights.count(), mac, drain, simple,
               requantize, nonlinear, divide, gather, hop, crossing);
    }
  }
  return work;
}

/// A region's kind also says whether a segment may end after it, as none does inside a branch.
std::vector<size_t> kinds_of(const Program& program) {
  std::map<std::pair<bool, NumberKey>, size_t> numbers;
  std::vector<size_t> kinds;
  for (size_t i = 0; i < program.regions.size(); ++i) {
    const Region& region = program.regions[i];
    const bool goes_on = region.branch.slices > 1 && i + 1 < program.regions.size() &&
                         program.regions[i + 1].branch.id == region.branch.id;
    kinds.push_back(numbers.try_emplace({goes_on, work_of(region)}, numbers.size()).first->second);
  }
  return kinds;
}

}  // namespace

SkipCache::SkipCache(RunContext& context, const Program& program,
                     const std::vector<size_t>& first_steps, StreamTable& streams,
                     StallTracker& stalls)
    : context_(context),
      program_(program),
      first_steps_(first_steps),
      weights_(streams.weights()),
      ddr_bytes_(streams.ddr_bytes),
      stalls_(stalls),
      kinds_(kinds_of(program)) {
  stalls.grow_to(first_steps.back() + steps_of(program.regions.back()));
}

SkipCache::Rest SkipCache::present_rest() const {
  if (weights_.filled.value() < weights_.issued || weights_.room() > 0) return Rest::none;
  return weights_.issued == weights_.total() ? Rest::all_are_fetched : Rest::buffer_is_full;
}

bool SkipCache::can_replace(const Segment& segment, size_t first) const {
  return segment.rest == present_rest() &&
         weights_.issued + segment.fetched_weights <= weights_.total() &&
         segment.kinds.size() <= kinds_.size() - first &&
         std::equal(segment.kinds.begin(), segment.kinds.end(),
                    kinds_.begin() + static_cast<int64_t>(first));
}

size_t SkipCache::skip_from(size_t first) {
  for (const Segment& segment : by_first_kind_[kinds_[first]]) {
    if (!can_replace(segment, first)) continue;
    const Cycles start = context_.clock.now();
    const sc_core::sc_time began = time_now();
    sc_core::wait(stalls_.book_again(segment.ledger, first_steps_[first]));
    context_.skipped += context_.clock.now() - start;
    context_.totals.add(segment.counts);
    context_.traffic.add_like(segment.start, began, time_now(), segment.counts.bytes());
    for (size_t i = 0; i < segment.ddr_bytes.size(); ++i)
      ddr_bytes_[first + i] += segment.ddr_bytes[i];
    weights_.issued += segment.fetched_weights;
    weights_.filled.add(segment.fetched_weights);
    weights_.emptied.add(segment.used_weights);
    return first + segment.kinds.size();
  }
  return first;
}

std::vector<Owned> SkipCache::ledger_of(size_t first, size_t end) const {
  const Owned* const steps = stalls_.steps().data();
  return {steps + first_steps_[first],
          steps + first_steps_[end - 1] + steps_of(program_.regions[end - 1])};
}

void SkipCache::before(size_t first, size_t end) {
  if (const Rest rest = present_rest(); rest != Rest::none)
    open_ = {
        rest,      {}, {}, {}, context_.totals.read(), weights_.issued, weights_.emptied.value(),
        time_now()};
  else if (first == 0)
    open_.reset();
  if (!open_) return;
  ledger_before_ = ledger_of(first, end);
  ddr_bytes_before_.assign(ddr_bytes_.data() + first, ddr_bytes_.data() + end);
}

void SkipCache::after(size_t first, size_t end) {
  if (!open_) return;
  const std::vector<Owned> ledger = ledger_of(first, end);
  for (size_t step = 0; step < ledger.size(); ++step)
    open_->ledger.push_back(ledger[step] - ledger_before_[step]);
  for (size_t region = first; region < end; ++region) {
    open_->kinds.push_back(kinds_[region]);
    open_->ddr_bytes.push_back(ddr_bytes_[region] - ddr_bytes_before_[region - first]);
  }
  const Rest rest = present_rest();
  if (rest == Rest::none) return;
  Segment segment = *std::exchange(open_, std::nullopt);
  // Few are kept for each region, so that looking for one takes no longer in a longer program.
  constexpr size_t most_kept = 32;
  std::vector<Segment>& known = by_first_kind_[segment.kinds[0]];
  if (rest != segment.rest || known.size() == most_kept) return;
  segment.counts = context_.totals.read().since(segment.counts);
  segment.fetched_weights = weights_.issued - segment.fetched_weights;
  segment.used_weights = weights_.emptied.value() - segment.used_weights;
  known.push_back(std::move(segment));
}

}  // namespace npusim::gpnpu
