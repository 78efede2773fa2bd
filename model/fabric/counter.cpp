#include "fabric/counter.hpp"

namespace npusim {

void Counter::add(int64_t amount) {
  value_ += amount;
  if (value_ < least_needed_) return;
  least_needed_ = std::numeric_limits<int64_t>::max();
  reached_.notify();
}

void Counter::wait_for(int64_t needed) {
  if (value_ >= needed) return;
  const sc_core::sc_object* const process = sc_core::sc_get_current_process_b();
  watchdog_.begin({process, this, needed});
  while (value_ < needed) {
    least_needed_ = std::min(least_needed_, needed);
    sc_core::wait(reached_);
  }
  watchdog_.end(process);
}

}  // namespace npusim
