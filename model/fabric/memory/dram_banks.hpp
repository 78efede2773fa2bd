#pragma once

#include <array>
#include <vector>

#include "fabric/memory/dram_counts.hpp"
#include "fabric/memory/dram_device.hpp"

namespace npusim {

/// The timing rules of one channel. No clock ticks: it keeps when each command last came, and works
/// out when a burst can go. Rows are closed and opened as early as the rules would have let them.
class DramBanks {
 public:
  /// When a burst's read or write command can go, and the count that its wait is charged to.
  struct Slot {
    int64_t at = 0;
    double DramCounts::*cause = nullptr;
    int64_t activate_at = kNever;  ///< For a row hit, never.

    bool is_hit() const { return activate_at == kNever; }
  };

  explicit DramBanks(const DramDevice& device)
      : device_(device),
        banks_(device.banks()),
        groups_(device.group.values),
        next_refresh_(device.refi) {
    activates_.fill(kNever);
  }

  bool is_open(int64_t burst) const {
    return banks_[device_.bank_of(burst)].row == device_.row.of(burst);
  }
  /// The soonest that any command can follow the last.
  int64_t bus_free() const { return std::max(last_read_, last_write_) + device_.ccd_s; }
  int64_t next_refresh() const { return next_refresh_; }

  /// The earliest slot for a burst that the scheduler has known of from clock `since` on.
  Slot slot_for(int64_t burst, bool writes, int64_t since) const;
  void issue(int64_t burst, bool writes, const Slot& slot);
  /// Carries out the last refresh that is due by `clock`. Gives when it began and when it ends.
  std::pair<int64_t, int64_t> refresh(int64_t clock);

 private:
  static constexpr int64_t kNever = -(int64_t{1} << 40);

  struct Bank {
    int64_t row = -1;
    int64_t may_close = 0;
    int64_t may_open = 0;
  };
  struct Group {
    int64_t last_read = kNever;
    int64_t last_write = kNever;
    int64_t last_activate = kNever;
  };

  const DramDevice& device_;
  std::vector<Bank> banks_;
  std::vector<Group> groups_;
  std::array<int64_t, 4> activates_{};  ///< The last four, oldest first.
  int64_t last_read_ = kNever;
  int64_t last_write_ = kNever;
  int64_t next_refresh_;
};

}  // namespace npusim
