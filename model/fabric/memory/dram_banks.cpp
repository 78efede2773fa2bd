#include "fabric/memory/dram_banks.hpp"

namespace npusim {

std::pair<int64_t, int64_t> DramBanks::refresh(int64_t clock) {
  const int64_t due = std::max(next_refresh_, clock / device_.refi * device_.refi);
  int64_t closed = due;
  // A refresh before this one, in idle time, has left all banks closed.
  for (int64_t bank = 0; bank < device_.banks() && due == next_refresh_; ++bank) {
    if (rows_[bank] != kClosed)
      closed = std::max(closed, std::max(due, banks_[bank].may_close) + device_.rp);
  }
  std::fill_n(rows_.begin(), device_.banks(), kClosed);
  std::fill_n(banks_.begin(), device_.banks(), Bank{0, closed + device_.rfc});
  next_refresh_ = due + device_.refi;
  return {due, closed + device_.rfc};
}

}  // namespace npusim
