#pragma once

#include <array>

#include "fabric/run_context.hpp"
#include "fabric/tlm/memory_target.hpp"

namespace npusim {

/// What lies behind a chip's socket. Every kind declares the same statistics, so a report need not
/// know which one it ran on.
class ExternalMemory : public MemoryTarget {
 protected:
  ExternalMemory(const sc_core::sc_module_name& name, RunContext& context, int64_t depth);

  /// From now on `count` adds to the run's log of requests, if it keeps one.
  void log_in_bursts_of(int64_t bytes, double period);
  void count(const Access& access);
  /// Notes when the pins carried a request's bytes.
  void log_transfer(const Access& access, const sc_core::sc_time& start,
                    const sc_core::sc_time& end);
  /// Lets a chip that skips ahead add to one direction's bytes, and to its time `busy`.
  void include_in(Totals& totals, Direction direction, sc_core::sc_time& busy) {
    totals.include_memory(direction, moved_[static_cast<size_t>(direction)], busy);
  }
  double now_in_seconds() const {
    return clock_.fractional_cycles(time_now()) / clock_.frequency().real();
  }
  virtual sc_core::sc_time busy(Direction direction) const = 0;

  const Clock& clock_;

 private:
  RequestLog* log_;
  RunContext& context_;
  std::array<Bytes, 2> moved_;
};

}  // namespace npusim
