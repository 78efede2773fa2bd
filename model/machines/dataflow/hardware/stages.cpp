#include "machines/dataflow/hardware/stages.hpp"

#include "machines/dataflow/timing.hpp"

namespace npusim::dataflow {

Pieces::Pieces(const sc_core::sc_module_name& name, RunContext& run, const Layer& layer,
               const Split& split, const Parameters& chip)
    : StreamStage(name, layer.rows, 1),
      setup_time_(run.clock.of_seconds(chip.frame_setup)),
      row_time_(run.clock.span(row_cycles(split, chip))),
      probe_(run.probe(layer.name)) {
  run.declare(*this, "busy", Statistic::Unit::cycles, "Working on rows, in all frames",
              [this, &run] { return run.clock.fractional_cycles(busy_); });
  SC_METHOD(on_timer);
  sensitive << timer_;
  dont_initialize();
}

void Pieces::set_up() {
  state_ = State::setting_up;
  timer_.notify(setup_time_);
}

void Pieces::begin_row(int64_t frame, int64_t row) {
  probe_.add_frame(time_now(), time_now() + row_time_, frame);
  if (row + 1 == rows()) state_ = State::in_last_row;
  busy_ += row_time_;
  timer_.notify(row_time_);
}

void Pieces::on_timer() {
  if (setting_up()) {
    state_ = State::ready;
    advance();
    on_progress();
    return;
  }
  if (state_ == State::in_last_row && !in_last_frame()) set_up();
  finish_row();
}

Channel::Channel(const sc_core::sc_module_name& name, const Stream& stream,
                 const Transfer& transfer, Direction direction, MemoryPort& port)
    : StreamStage(name, stream.rows, transfer.rows_in_flight),
      // No row crosses the link in less than a byte.
      frame_bytes_(std::max(stream.link_bytes(), Bytes(stream.rows))),
      direction_(direction),
      port_(port) {}

void Channel::begin_row(int64_t frame, int64_t row) {
  const Bytes address = frame_bytes_ * frame + Bytes(scaled(frame_bytes_.count(), row, rows()));
  port_.transfer({direction_, address, share(frame_bytes_, row, rows())}, [this] { finish_row(); });
}

}  // namespace npusim::dataflow
