// The queues between a unit and memory. Their methods that wait are called from the unit's thread.
#pragma once

#include <deque>
#include "fabric/counter.hpp"
#include "machines/npu/hardware/memory_link.hpp"

namespace npusim::npu {

inline void wait_until(const sc_core::sc_time& time) {
  if (time > time_now()) sc_core::wait(time - time_now());
}

/// Reads ahead of a unit, by at most a queueful.
class ReadQueue {
 public:
  ReadQueue(MemoryLink& memory, RunContext& context, const Parameters& chip)
      : memory_(memory),
        clock_(context.clock),
        chip_(chip),
        arrived_("bytes of a read queue", context.watchdog) {}

  /// The bytes that one request moves: small beside the queue and the whole, so that neither
  /// changes its speed, but no smaller, as each costs events.
  static int64_t burst_for(int64_t total, int64_t capacity, const Parameters& chip);

  void start(const Transfers& transfers, int64_t capacity);
  /// Asks for the next burst if it has room, and gives whether it had.
  bool request_one();
  void fill() {
    while (request_one()) {
    }
  }
  int64_t burst() const { return burst_; }
  /// Waits until `done` of `whole` of the bytes are there, and frees their places.
  void take_up_to(int64_t done, int64_t whole);

 private:
  MemoryLink& memory_;
  Clock clock_;
  const Parameters& chip_;
  Cursor requested_;
  int64_t capacity_ = 0;
  int64_t burst_ = 1;
  int64_t taken_ = 0;
  Counter arrived_;
  int64_t arrived_before_ = 0;  ///< The counter at the start.
  /// The counter after each arrival that is not used up, and when those bytes can be used.
  std::deque<std::pair<int64_t, sc_core::sc_time>> arrivals_;
};

/// Gathers a unit's results into bursts.
class WriteQueue {
 public:
  WriteQueue(MemoryLink& memory, RunContext& context)
      : memory_(memory), written_("written bytes", context.watchdog) {}

  void start(const Transfers& transfers) { sent_ = Cursor(transfers); }
  /// `done` of `whole` of the bytes are made. It waits while too many are on their way.
  void give_up_to(int64_t done, int64_t whole);
  void wait_for_all() { written_.wait_for(ever_sent_); }

 private:
  MemoryLink& memory_;
  Cursor sent_;
  int64_t ever_sent_ = 0;
  Counter written_;
};

}  // namespace npusim::npu
