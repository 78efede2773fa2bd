#pragma once

#include "machines/npu/hardware/queues.hpp"

namespace npusim::npu {

/// Copies a hardware layer's input and weights into the buffer, by turns. The weight banks are a
/// ring.
class FetchUnit : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(FetchUnit);
  FetchUnit(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
            MemoryLink& memory);

  /// The bytes that one request moves while `total` are fetched.
  static int64_t burst_for(int64_t total, const Parameters& chip);

  void start(const Task& task);
  // Each counts from the task's start, and at most all of its bytes.
  void wait_for_input(int64_t bytes) { wait_for(input_, bytes); }
  void wait_for_weights(int64_t bytes) { wait_for(weights_, bytes); }
  void free_weights(int64_t bytes);

 private:
  struct Source {
    Counter stored;
    int64_t stored_before = 0;
    Cursor requested = {};
  };
  struct Burst {
    Source* source;
    int64_t bytes;
    bool has_arrived;
  };

  static void wait_for(Source& source, int64_t bytes) {
    source.stored.wait_for(source.stored_before + std::min(bytes, source.requested.total()));
  }
  void request_more();
  /// What the ring has room for, cut at the end of the group that the array needs next.
  int64_t next_weights() const;
  void request(Source& source, int64_t bytes);
  void store();

  const Parameters& chip_;
  MemoryLink& memory_;
  Clock clock_;
  Probe probe_;
  const Task* task_ = nullptr;
  Source input_;
  Source weights_;
  int64_t freed_ = 0;
  int64_t asked_for_ = 0;  ///< The bytes of `bursts_`.
  std::deque<Burst> bursts_;
  sc_core::sc_event arrival_;
};

}  // namespace npusim::npu
