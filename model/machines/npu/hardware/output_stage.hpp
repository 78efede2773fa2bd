#pragma once

#include "machines/npu/hardware/queues.hpp"

namespace npusim::npu {

/// The delivery buffer, the output stage behind it, and the pooling unit where the stage feeds it.
class OutputStage : public sc_core::sc_module {
 public:
  ReadQueue operands;
  WriteQueue results;

  SC_HAS_PROCESS(OutputStage);
  OutputStage(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
              MemoryLink& memory);

  /// Starts to read the task's bias. `operands` are ready to be filled.
  void start(const Task& task);
  void wait_for_bias() { biases_.wait_for(biases_asked_); }

  bool has_room(int64_t pixels) const {
    return begun_.value() >= needed_for(pixels) && drained_at(needed_for(pixels)) <= time_now();
  }
  void wait_for_room(int64_t pixels) { wait_for_drained(needed_for(pixels)); }
  /// A stripe of `depth` channels whose last step begins at `time`. There must be room for it.
  void deliver(int64_t pixels, int64_t depth, const sc_core::sc_time& time);
  void wait_until_drained();

 private:
  struct Stripe {
    int64_t pixels;
    int64_t depth;
    sc_core::sc_time ready;
  };

  int64_t needed_for(int64_t pixels) const { return delivered_ + pixels - chip_.delivery_pixels(); }
  /// When a pixel that has begun to drain is gone, or an earlier time if that is over.
  sc_core::sc_time drained_at(int64_t pixel) const;
  void wait_for_drained(int64_t pixel);
  void run();
  void drain(int64_t pixels, int64_t depth);

  const Parameters& chip_;
  MemoryLink& memory_;
  Clock clock_;
  Probe probe_;
  const Task* task_ = nullptr;
  int64_t elements_ = 0;  ///< Of the task.
  int64_t finished_ = 0;
  std::deque<Stripe> stripes_;
  sc_core::sc_event delivery_;
  int64_t delivered_ = 0;
  /// Pixels drain a portion at a time. This counts them as their portion begins.
  Counter begun_;
  struct Portion {
    int64_t pixels = 0;
    sc_core::sc_time start;
    sc_core::sc_time end;
  } portion_;
  Counter drained_;
  int64_t biases_asked_ = 0;
  Counter biases_;
  Server pooling_;
  sc_core::sc_time pooled_at_;
};

}  // namespace npusim::npu
