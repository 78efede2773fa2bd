#pragma once

#include <array>

#include "fabric/memory/dram_counts.hpp"
#include "fabric/memory/dram_device.hpp"

namespace npusim {

/// The timing rules of one channel. No clock ticks: it keeps when each command last came, and works
/// out when a burst can go. Rows are closed and opened as early as the rules would have let them.
class DramBanks {
 public:
  /// Where a burst lies. Banks are numbered across the groups.
  struct Place {
    int32_t row = 0;
    uint8_t bank = 0;
    uint8_t group = 0;

    uint64_t bank_bit() const { return uint64_t{1} << bank; }
  };
  /// When a burst's read or write command can go, and the count that its wait is charged to.
  struct Slot {
    int64_t at = 0;
    double DramCounts::*cause = nullptr;
    int64_t activate_at = kNever;  ///< For a row hit, never.

    bool is_hit() const { return activate_at == kNever; }
  };

  explicit DramBanks(const DramDevice& device) : device_(device), next_refresh_(device.refi) {
    activates_.fill(kNever);
    rows_.fill(kClosed);
  }

  Place place_of(int64_t burst) const {
    return {static_cast<int32_t>(device_.row.of(burst)),
            static_cast<uint8_t>(device_.bank_of(burst)),
            static_cast<uint8_t>(device_.group.of(burst))};
  }
  bool is_open(Place place) const { return rows_[place.bank] == place.row; }
  /// The soonest that any command can follow the last.
  int64_t bus_free() const { return bus_free_; }
  /// No burst of this direction can go sooner, and none that must open its row before
  /// `soonest_miss`.
  int64_t soonest(bool writes) const { return std::max(bus_free_, turned_[writes ? 1 : 0]); }
  int64_t soonest_miss() const { return may_activate_ + device_.rcd; }
  int64_t next_refresh() const { return next_refresh_; }

  /// The earliest slot for a burst that the scheduler has known of from clock `since` on.
  Slot slot_for(Place place, bool writes, int64_t since) const {
    const Group& group = groups_[place.group];
    Slot slot{std::max(since, bus_free_), nullptr, kNever};
    const auto not_before = [&](int64_t clock, double DramCounts::*cause) {
      slot.cause = clock > slot.at ? cause : slot.cause;
      slot.at = std::max(slot.at, clock);
    };
    not_before(group.free, &DramCounts::groups);
    not_before(writes ? turned_[1] : std::max(turned_[0], group.may_read), &DramCounts::turns);
    if (is_open(place)) return slot;
    const Bank& bank = banks_[place.bank];
    const int64_t closed =
        rows_[place.bank] == kClosed ? since : std::max(since, bank.may_close) + device_.rp;
    slot.activate_at =
        std::max(std::max(closed, bank.may_open), std::max(may_activate_, group.may_activate));
    not_before(slot.activate_at + device_.rcd, &DramCounts::rows);
    return slot;
  }

  void issue(Place place, bool writes, const Slot& slot) {
    Bank& bank = banks_[place.bank];
    Group& group = groups_[place.group];
    if (!slot.is_hit()) {
      rows_[place.bank] = place.row;
      bank = {slot.activate_at + device_.ras, slot.activate_at + device_.rc};
      activates_ = {activates_[1], activates_[2], activates_[3], slot.activate_at};
      may_activate_ = std::max(slot.activate_at + device_.rrd_s, activates_[0] + device_.faw);
      group.may_activate = slot.activate_at + device_.rrd_l;
    }
    const int64_t recovery = writes ? device_.cwl + device_.burst_clocks + device_.wr : device_.rtp;
    bank.may_close = std::max(bank.may_close, slot.at + recovery);
    bus_free_ = slot.at + device_.ccd_s;
    group.free = slot.at + device_.ccd_l;
    if (writes) {
      turned_[0] = slot.at + device_.write_to_read_s;
      group.may_read = slot.at + device_.write_to_read_l;
    } else {
      turned_[1] = slot.at + device_.read_to_write;
    }
  }

  /// Carries out the last refresh that is due by `clock`. Gives when it began and when it ends.
  std::pair<int64_t, int64_t> refresh(int64_t clock);

 private:
  static constexpr int64_t kNever = -(int64_t{1} << 40);
  static constexpr int32_t kClosed = -1;

  struct Bank {
    int64_t may_close = 0;
    int64_t may_open = 0;
  };
  struct Group {
    int64_t free = kNever;
    int64_t may_read = kNever;
    int64_t may_activate = kNever;
  };

  const DramDevice& device_;
  int64_t bus_free_ = kNever;
  std::array<int64_t, 2> turned_{kNever, kNever};  ///< When the bus can take a read, and a write.
  int64_t may_activate_ = kNever;
  std::array<int64_t, 4> activates_{};  ///< The last four, oldest first.
  int64_t next_refresh_;
  std::array<int32_t, DramDevice::kMostBanks> rows_{};  ///< That are open.
  std::array<Bank, DramDevice::kMostBanks> banks_;
  std::array<Group, DramDevice::kMostBanks> groups_;
};

}  // namespace npusim
