#include "machines/gpnpu/hardware/skip_cache.hpp"

#include "machines/gpnpu/program/work_key.hpp"

namespace npusim::gpnpu {
namespace {

/// A region's kind also says whether a segment may end after it, as none does inside a branch.
std::vector<size_t> kinds_of(const Program& program) {
  std::map<std::pair<bool, CacheKey>, size_t> numbers;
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
      moved_(streams.moved),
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
    open_.reset();
    const Cycles start = context_.clock.now();
    const sc_core::sc_time began = context_.job_time();
    sc_core::wait(stalls_.book_again(segment.ledger, first_steps_[first]));
    context_.skipped += context_.clock.now() - start;
    context_.totals.add(segment.counts);
    context_.traffic.add_like(segment.start, began, context_.job_time(), segment.counts.bytes());
    moved_ += segment.counts.memory[0].bytes + segment.counts.memory[1].bytes;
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
  return stalls_.steps(first_steps_[first],
                       first_steps_[end - 1] + steps_of(program_.regions[end - 1]));
}

void SkipCache::before(size_t first, size_t end) {
  if (first == 0 || (open_ && open_->rest != present_rest() && present_rest() != Rest::none))
    open_.reset();
  if (const Rest rest = present_rest(); !open_ && rest != Rest::none) {
    open_ = Segment();
    open_->rest = rest;
    open_->counts = context_.totals.read();
    open_->fetched_weights = weights_.asked();
    open_->used_weights = weights_.emptied.value() + weights_.cut;
    open_->start = context_.job_time();
  }
  if (!open_) return;
  ledger_before_ = ledger_of(first, end);
  ddr_bytes_before_.assign(ddr_bytes_.data() + first, ddr_bytes_.data() + end);
}

void SkipCache::after(size_t first, size_t end) {
  if (!open_) return;
  append(open_->ledger, ledger_of(first, end) - ledger_before_);
  for (size_t region = first; region < end; ++region) {
    open_->kinds.push_back(kinds_[region]);
    open_->ddr_bytes.push_back(ddr_bytes_[region] - ddr_bytes_before_[region - first]);
  }
  const Rest rest = present_rest();
  if (rest == Rest::none || context_.job_time() - open_->start < context_.shortest_repeat) return;
  Segment segment = *std::exchange(open_, std::nullopt);
  // Few are kept for each region, so that looking for one takes no longer in a longer program.
  constexpr size_t most_kept = 32;
  std::vector<Segment>& known = by_first_kind_[segment.kinds[0]];
  if (rest != segment.rest || known.size() == most_kept) return;
  segment.counts = context_.totals.read().since(segment.counts);
  segment.fetched_weights = weights_.asked() - segment.fetched_weights;
  segment.used_weights = weights_.emptied.value() + weights_.cut - segment.used_weights;
  known.push_back(std::move(segment));
}

}  // namespace npusim::gpnpu
