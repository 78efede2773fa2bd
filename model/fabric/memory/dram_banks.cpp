#include "fabric/memory/dram_banks.hpp"

namespace npusim {

DramBanks::Slot DramBanks::slot_for(int64_t burst, bool writes, int64_t since) const {
  const Bank& bank = banks_[device_.bank_of(burst)];
  const Group& group = groups_[device_.group.of(burst)];
  Slot slot{std::max(since, bus_free()), nullptr, kNever};
  const auto not_before = [&](int64_t clock, double DramCounts::*cause) {
    if (clock <= slot.at) return;
    slot.at = clock;
    slot.cause = cause;
  };
  not_before(std::max(group.last_read, group.last_write) + device_.ccd_l, &DramCounts::groups);
  not_before(writes ? last_read_ + device_.read_to_write
                    : std::max(last_write_ + device_.write_to_read_s,
                               group.last_write + device_.write_to_read_l),
             &DramCounts::turns);
  if (bank.row == device_.row.of(burst)) return slot;
  const int64_t closed = bank.row < 0 ? since : std::max(since, bank.may_close) + device_.rp;
  slot.activate_at =
      std::max({closed, bank.may_open, activates_.back() + device_.rrd_s,
                group.last_activate + device_.rrd_l, activates_.front() + device_.faw});
  not_before(slot.activate_at + device_.rcd, &DramCounts::rows);
  return slot;
}

void DramBanks::issue(int64_t burst, bool writes, const Slot& slot) {
  Bank& bank = banks_[device_.bank_of(burst)];
  Group& group = groups_[device_.group.of(burst)];
  if (!slot.is_hit()) {
    bank = {device_.row.of(burst), slot.activate_at + device_.ras, slot.activate_at + device_.rc};
    activates_ = {activates_[1], activates_[2], activates_[3], slot.activate_at};
    group.last_activate = slot.activate_at;
  }
  const int64_t recovery = writes ? device_.cwl + device_.burst_clocks + device_.wr : device_.rtp;
  bank.may_close = std::max(bank.may_close, slot.at + recovery);
  (writes ? last_write_ : last_read_) = (writes ? group.last_write : group.last_read) = slot.at;
}

std::pair<int64_t, int64_t> DramBanks::refresh(int64_t clock) {
  const int64_t due = std::max(next_refresh_, clock / device_.refi * device_.refi);
  int64_t closed = due;
  // A refresh before this one, in idle time, has left all banks closed.
  for (const Bank& bank : banks_) {
    if (bank.row >= 0 && due == next_refresh_)
      closed = std::max(closed, std::max(due, bank.may_close) + device_.rp);
  }
  for (Bank& bank : banks_) bank = {-1, 0, closed + device_.rfc};
  next_refresh_ = due + device_.refi;
  return {due, closed + device_.rfc};
}

}  // namespace npusim
