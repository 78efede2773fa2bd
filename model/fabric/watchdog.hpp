#pragma once

#include <string>
#include <systemc>
#include <vector>

#include "core/arithmetic.hpp"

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

 private:
  std::vector<Wait> waits_;
};

}  // namespace npusim
