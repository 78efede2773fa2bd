#include "fabric/memory/dram_channel.hpp"

namespace npusim {
namespace {

/// Writes start to drain above the high share of their queue, and stop below the low one.
constexpr double kHighMark = 0.8;
constexpr double kLowMark = 0.2;
/// Other masters go first, but leave the chip one burst for so many of theirs.
constexpr int64_t kOthersForOne = 4;

}  // namespace

DramChannel::DramChannel(const DdrParameters& ddr, DramCounts& counts, Answer answer)
    : device_(*ddr.device),
      depth_(ddr.scheduler_queue),
      pace_(device_.pace()),
      counts_(counts),
      answer_(std::move(answer)),
      banks_(device_),
      others_(ddr),
      queues_{{{DramQueue(depth_)}, {DramQueue(depth_)}}} {}

void DramChannel::offer(const BurstRun& run) {
  if (unanswered_ == 0) {
    waiting_since_ = run.since;
    others_.skip(run.since - last_command_);
  }
  unanswered_ += run.count;
  offers_.push_back(run);
  // A run that continues the previous one is part of a long stream, however short it is.
  offers_.back().goes_singly =
      device_.lanes() > 1 && run.count <= depth_ && run.first != offered_until_;
  offered_until_ = run.first + run.count;
}

/// When a queue has room for one more burst, after `taken` more than it holds.
int64_t DramChannel::room_at(const Queue& queue, int64_t taken) const {
  const int64_t room = depth_ - queue.bursts - taken;
  return room > queue.left ? 0 : queue.left_at - (room - 1) * pace_;
}

BurstRun* DramChannel::next_offer() {
  if (others_offer_.count > 0) return &others_offer_;
  if (!offers_.empty()) {
    const BurstRun& own = offers_.front();
    const bool waits = own.since <= std::max(next_offer_at_, others_.due());
    if (others_.due() > std::max(own.since, next_offer_at_) || (waits && chips_turn_ > 0))
      return &offers_.front();
  } else if (others_.due() > banks_.bus_free()) {
    return nullptr;
  }
  others_offer_ = others_.next();
  chips_turn_ = ceil_div(others_offer_.count, kOthersForOne);
  counts_.others_behind =
      std::max(counts_.others_behind, real(next_offer_at_ - others_offer_.since));
  return &others_offer_;
}

/// Queues what is offered up to `horizon`, and says whether there was any.
bool DramChannel::admit(int64_t horizon) {
  bool admitted = false;
  while (BurstRun* const offer = next_offer()) {
    const Queue& queue = queue_of(offer->writes);
    if (queue.bursts >= depth_) break;
    const int64_t from = std::max({next_offer_at_, offer->since, room_at(queue, 0)});
    if (is_empty()) horizon = std::max(horizon, from);
    if (from > horizon) break;

    enqueue(*offer,
            std::min({offer->count, depth_ - queue.bursts,
                      offer->goes_singly ? 1 : left_in_stripe(offer->first), horizon - from + 1}),
            from);
    if (offer->count == 0 && offer != &others_offer_) offers_.pop_front();
    admitted = true;
  }
  return admitted;
}

void DramChannel::enqueue(BurstRun& offer, int64_t bursts, int64_t from) {
  Queue& queue = queue_of(offer.writes);
  next_offer_at_ = std::max(from + bursts - 1, room_at(queue, bursts - 1)) + 1;
  if (queue.runs.size() > 0 && continues(queue.runs.newest(), offer)) {
    queue.runs.newest().count += bursts;
  } else {
    queue.runs.push({offer.first, from, offer.request, bursts, banks_.place_of(offer.first)},
                    banks_);
  }
  queue.bursts += bursts;
  offer.first += bursts;
  offer.count -= bursts;

  if (offer.request == BurstRun::kOthers) return;
  chips_turn_ -= bursts;
  counts_.data += real(bursts * device_.burst_clocks);
  if (!offer.writes) return;
  // Write data reaches the queue no faster than the pins could carry it.
  write_data_until_ =
      std::max(std::max(write_data_until_, from) + bursts * device_.burst_clocks, next_offer_at_);
  unanswered_ -= bursts;
  answer_(offer.request, bursts, write_data_until_);
}

DramChannel::Pick DramChannel::pick() {
  const double writes = real(queues_[1].bursts);
  const bool drains =
      queues_[0].bursts == 0 ||
      (drains_writes_ ? writes >= kLowMark * real(depth_) : writes > kHighMark * real(depth_));
  if (drains != drains_writes_) mode_since_ = last_command_;
  drains_writes_ = drains;

  DramQueue& runs = queue_of(drains).runs;
  const int64_t soonest_hit = std::max(banks_.soonest(drains), mode_since_);
  const int64_t soonest_miss = std::max(soonest_hit, banks_.soonest_miss());
  Pick best{0, {std::numeric_limits<int64_t>::max()}};
  // The banks whose run is still to be looked at, and could go before the best so far.
  uint64_t hits = runs.banks_with_hits();
  uint64_t misses = runs.banks() & ~hits;
  for (size_t i = 0; (hits | misses) != 0; ++i) {
    const DramQueue::Run& run = runs[i];
    const uint64_t bank = run.place.bank_bit();
    if ((bank & (banks_.is_open(run.place) ? hits : misses)) == 0) continue;
    const DramBanks::Slot slot =
        banks_.slot_for(run.place, drains, std::max(run.since, mode_since_));
    if (slot.at < best.slot.at) best = {i, slot};
    hits = best.slot.at > soonest_hit ? hits & ~bank : 0;
    misses = best.slot.at > soonest_miss ? misses & ~bank : 0;
  }
  return best;
}

void DramChannel::recount_hits(uint64_t banks) {
  for (Queue& queue : queues_) queue.runs.recount_hits(banks, banks_);
}

/// Picks the next burst, after admitting offers and refreshing up to its time. Needs a queued
/// burst.
DramChannel::Pick DramChannel::decide() {
  for (Pick best = pick();; best = pick()) {
    if (admit(best.slot.at)) continue;
    if (best.slot.at < banks_.next_refresh()) return best;
    last_refresh_ = banks_.refresh(best.slot.at);
    recount_hits(~uint64_t{0});
  }
}

/// Bursts that can leave before the scheduler might change between reads and writes.
int64_t DramChannel::most_at_once() {
  if (drains_writes_)
    return std::max<int64_t>(queues_[1].bursts - saturate(kLowMark * real(depth_)), 1);
  if (offers_.empty()) return depth_;
  return offers_.front().writes ? 1 : offers_.front().count;
}

void DramChannel::book_gap(const DramBanks::Slot& slot) {
  const int64_t from = std::max(booked_until_, waiting_since_);
  booked_until_ = slot.at + device_.burst_clocks;
  if (slot.at <= from) return;
  // Opening the first row again is part of what a refresh costs.
  const int64_t refreshing = std::max<int64_t>(
      std::min(slot.at, last_refresh_.second + device_.rcd) - std::max(from, last_refresh_.first),
      0);
  counts_.refresh += real(refreshing);
  if (slot.cause != nullptr) counts_.*slot.cause += real(slot.at - from - refreshing);
}

/// Where the queue holds only the start of a long read, each burst that leaves makes room for the
/// next of the same read. So up to `most` of them can be queued ahead of time, and leave together.
void DramChannel::draw_in(const DramQueue::Run& run, int64_t most) {
  if (offers_.empty() || others_offer_.count > 0 || !continues(run, offers_.front())) return;
  const int64_t more = std::min(std::min(most, left_in_stripe(run.first)) - run.count,
                                (others_.due() - next_offer_at_) / pace_);
  if (more > 0) enqueue(offers_.front(), more, next_offer_at_);
}

void DramChannel::serve(const Pick& pick) {
  const bool writes = drains_writes_;
  Queue& queue = queue_of(writes);
  DramQueue::Run& run = queue.runs[pick.index];
  const bool is_chips = run.request != BurstRun::kOthers;

  const bool is_alone = queue.runs.size() == 1;
  int64_t most = most_at_once();
  // Where a run leaves gaps on the bus, the next fills them as soon as that is queued.
  if (pace_ > device_.ccd_s)
    most = is_alone ? std::clamp<int64_t>(left_in_stripe(run.first) - depth_, 1, most) : 1;
  if (is_alone && !writes) draw_in(run, most);
  most = std::min(most, run.count);

  int64_t served = 0;
  int64_t activates = 0;
  uint64_t opened = 0;
  queue.runs.leave(run, banks_);
  for (DramBanks::Slot slot = pick.slot;;) {
    book_gap(slot);
    banks_.issue(run.place, writes, slot);
    activates += slot.is_hit() ? 0 : 1;
    opened |= slot.is_hit() ? 0 : run.place.bank_bit();
    last_command_ = slot.at;
    if (++served == most) break;
    // Once all its banks are open, a run goes on at a fixed pace. Only the last burst in each bank
    // affects that bank's state, so the bursts in between are counted without being issued.
    const int64_t passed =
        served != device_.lanes()
            ? 0
            : std::min(most - served, (banks_.next_refresh() - 1 - last_command_) / pace_) -
                  device_.lanes();
    const bool skips = passed > 0;
    if (skips) {
      served += passed;
      last_command_ += passed * pace_;
      booked_until_ = last_command_ + device_.burst_clocks;
      if (last_command_ >= waiting_since_)
        counts_.groups += real(passed * (pace_ - device_.burst_clocks));
    }
    run.place = banks_.place_of(run.first + served);
    slot = banks_.slot_for(run.place, writes, std::max(run.since, mode_since_));
    if (skips) slot = {last_command_ + pace_, &DramCounts::groups};
    if (slot.at > last_command_ + pace_ || slot.at >= banks_.next_refresh()) break;
  }

  if (is_chips) {
    counts_.activates += real(activates);
    counts_.row_hits += real(served - activates);
  } else {
    counts_.others +=
        real(std::clamp<int64_t>(booked_until_ - waiting_since_, 0, served * device_.burst_clocks));
  }
  if (is_chips && !writes) {
    unanswered_ -= served;
    answer_(run.request, served, last_command_ + device_.cl + device_.burst_clocks);
  }
  queue.bursts -= served;
  queue.left = served;
  queue.left_at = last_command_;
  run.first += served;
  run.count -= served;
  if (run.count == 0) {
    queue.runs.erase(pick.index);
  } else {
    run.place = banks_.place_of(run.first);
    queue.runs.enter(run, banks_);
  }
  if (opened != 0) recount_hits(opened);
}

[[gnu::flatten]] std::optional<int64_t> DramChannel::advance(int64_t now) {
  while (unanswered_ > 0) {
    admit(banks_.bus_free());
    if (offers_.empty() && banks_.bus_free() > now) break;
    const Pick best = decide();
    if (offers_.empty() && best.slot.at > now)
      return unanswered_ > 0 ? std::optional(best.slot.at) : std::nullopt;
    serve(best);
  }
  return unanswered_ > 0 ? std::optional(banks_.bus_free()) : std::nullopt;
}

int64_t DramChannel::drain() {
  for (admit(banks_.bus_free()); !is_empty(); admit(banks_.bus_free())) serve(decide());
  return last_command_;
}

}  // namespace npusim
