#include "fabric/counter.hpp"

namespace npusim {

void Counter::wake_waiters() {
  least_needed_ = std::numeric_limits<int64_t>::max();
  reached_.notify();
}

void Counter::block_until(int64_t needed) {
  const sc_core::sc_object* const process = sc_core::sc_get_current_process_b();
  watchdog_.begin({process, this, needed});
  while (value_ < needed) {
    least_needed_ = std::min(least_needed_, needed);
    sc_core::wait(reached_);
  }
  watchdog_.end(process);
}

}  // namespace npusim
