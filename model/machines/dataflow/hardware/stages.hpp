#pragma once

#include "fabric/run_context.hpp"
#include "fabric/stream/stream_stage.hpp"
#include "fabric/tlm/memory_port.hpp"
#include "machines/dataflow/program.hpp"

namespace npusim::dataflow {

/// The pieces of one layer. They take each row together and their joiner waits for all of them, so
/// one process stands for them.
class Pieces : public StreamStage {
 public:
  SC_HAS_PROCESS(Pieces);
  Pieces(const sc_core::sc_module_name& name, RunContext& run, const Layer& layer,
         const Split& split, const Parameters& chip);

  /// Begins the pause that comes before each frame.
  void set_up();
  bool setting_up() const { return state_ == State::setting_up; }

  sc_core::sc_time frame_time() const { return row_time_ * real(rows()); }
  void skip(int64_t frames) override {
    StreamStage::skip(frames);
    busy_ += frame_time() * real(frames);
  }

 private:
  void begin_row(int64_t frame, int64_t row) override;
  bool accepts_a_row() const override { return state_ == State::ready; }
  void on_timer();

  enum class State { off, setting_up, ready, in_last_row };

  State state_ = State::off;
  sc_core::sc_time setup_time_;
  sc_core::sc_time row_time_;
  sc_core::sc_time busy_;
  sc_core::sc_event timer_;
  Probe probe_;
};

/// A DMA channel between one stream and host memory.
class Channel : public StreamStage {
 public:
  Channel(const sc_core::sc_module_name& name, const Stream& stream, const Transfer& transfer,
          Direction direction, MemoryPort& port);

  Direction direction() const { return direction_; }
  Bytes frame_bytes() const { return frame_bytes_; }
  bool holds_up_a_layer() const { return busy() && (starves_a_reader() || holds_up_a_source()); }

 private:
  void begin_row(int64_t frame, int64_t row) override;

  Bytes frame_bytes_;
  Direction direction_;
  MemoryPort& port_;
};

}  // namespace npusim::dataflow
