#pragma once

#include "fabric/run_context.hpp"
#include "fabric/stream/stream_stage.hpp"
#include "fabric/timed_queue.hpp"
#include "machines/hls/timing.hpp"

namespace npusim::hls {

class LayerStage : public StreamStage {
 public:
  SC_HAS_PROCESS(LayerStage);
  /// `handshake` is a further pause between inferences.
  LayerStage(const sc_core::sc_module_name& name, RunContext& context, const Layer& layer,
             const Parameters& model, int64_t handshake);

  /// Makes this layer read `source`, through a FIFO or registers.
  void follow(LayerStage& source);
  const sc_core::sc_time& first_start() const { return first_start_; }

 private:
  LayerStage(const sc_core::sc_module_name& name, RunContext& context, const Layer& layer,
             const Parameters& model, int64_t handshake, const Loop& loop);

  /// How many input words the steps up to and including `step` consume.
  int64_t words_taken_by(int64_t step) const;
  /// How many steps must be done before this many words are out.
  int64_t steps_to_send(int64_t words) const;

  bool accepts_a_row() const override { return time_now() >= ready_at_; }
  void begin_row(int64_t frame, int64_t row) override;
  void end_steps();
  void resume() { advance(); }

  const Layer& layer_;
  bool streams_;
  Loop loop_;
  int64_t handshake_;
  Clock clock_;
  Probe probe_;
  sc_core::sc_time first_start_;
  sc_core::sc_time ready_at_;
  sc_core::sc_event ready_;
  TimedQueue<bool> ends_;
};

}  // namespace npusim::hls
