#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <systemc>
#include <vector>

#include "base/arithmetic.hpp"

namespace npusim {

class Counter;

/// Knows which process waits on which counter, to explain a deadlock.
class Watchdog {
 public:
  struct Wait {
    const sc_core::sc_object* process;
    const Counter* counter;
    int64_t needed;
  };

  void begin(const Wait& wait) { waits_.push_back(wait); }
  void end(const sc_core::sc_object* process);

  /// One line for each waiting process.
  std::string describe() const;

  /// Adds lines for what waits on no counter.
  std::function<std::string()> explain;

 private:
  std::vector<Wait> waits_;
};

/// A count that rises, and that threads can wait on.
class Counter {
 public:
  /// `what` names the things counted, and must outlive the counter.
  Counter(std::string_view what, Watchdog& watchdog) : what_(what), watchdog_(watchdog) {}

  int64_t value() const { return value_; }
  std::string_view what() const { return what_; }

  void add(int64_t amount = 1);
  void wait_for(int64_t needed);
  /// While nothing waits on it.
  void reset() { value_ = 0; }

 private:
  std::string_view what_;
  Watchdog& watchdog_;
  int64_t value_ = 0;
  int64_t least_needed_ = std::numeric_limits<int64_t>::max();
  sc_core::sc_event reached_;
};

}  // namespace npusim
