#pragma once

#include "fabric/watchdog.hpp"

namespace npusim {

/// A count that rises, and that threads can wait on. Another module reaches it through a port.
class Counter : public sc_core::sc_interface {
 public:
  /// `what` names the things counted, and must outlive the counter.
  Counter(std::string_view what, Watchdog& watchdog) : what_(what), watchdog_(watchdog) {}

  int64_t value() const { return value_; }
  std::string_view what() const { return what_; }

  void add(int64_t amount = 1) {
    if ((value_ += amount) >= least_needed_) wake_waiters();
  }
  void wait_for(int64_t needed) {
    if (value_ < needed) block_until(needed);
  }

 private:
  void wake_waiters();
  void block_until(int64_t needed);

  std::string_view what_;
  Watchdog& watchdog_;
  int64_t value_ = 0;
  int64_t least_needed_ = std::numeric_limits<int64_t>::max();
  sc_core::sc_event reached_;
};

}  // namespace npusim
