#include "machines/hls/hardware/layer_stage.hpp"

namespace npusim::hls {
namespace {

/// `total` * `part` / `whole`, rounded up.
int64_t share_of(int64_t total, int64_t part, int64_t whole) {
  return total - scaled(total, whole - part, whole);
}

}  // namespace

LayerStage::LayerStage(const sc_core::sc_module_name& name, RunContext& context, const Layer& layer,
                       const Parameters& model, int64_t handshake)
    : LayerStage(name, context, layer, model, handshake, loop_of(layer, model)) {}

LayerStage::LayerStage(const sc_core::sc_module_name& name, RunContext& context, const Layer& layer,
                       const Parameters& model, int64_t handshake, const Loop& loop)
    : StreamStage(name, loop.steps, std::numeric_limits<int64_t>::max()),
      layer_(layer),
      streams_(model.io_type == IoType::io_stream && !layer.works_on_whole_tensors),
      loop_(loop),
      handshake_(handshake),
      clock_(context.clock),
      probe_(context.probe(layer.name)) {
  SC_METHOD(end_steps);
  sensitive << ends_.due();
  dont_initialize();
  SC_METHOD(resume);
  sensitive << ready_;
  dont_initialize();
}

int64_t LayerStage::words_taken_by(int64_t step) const {
  if (!streams_) return layer_.words_in;
  if (layer_.window.axes.empty()) {
    const int64_t share = share_of(layer_.words_in, step + 1, rows());
    return std::min(ceil_div(share, layer_.words_at_once) * layer_.words_at_once, layer_.words_in);
  }
  const WindowAxis width = layer_.window.from_last(0);
  const WindowAxis height = layer_.window.from_last(1);
  const int64_t row = step / padded_size(width) - height.pad_before;
  const int64_t in_row =
      std::clamp<int64_t>(step % padded_size(width) + 1 - width.pad_before, 0, width.input);
  return std::clamp<int64_t>(row * width.input + in_row, 0, layer_.words_in);
}

int64_t LayerStage::steps_to_send(int64_t words) const {
  if (words == 0) return 0;
  if (!streams_) return rows();
  if (layer_.window.axes.empty()) return share_of(rows(), words, layer_.words_out);
  const WindowAxis width = layer_.window.from_last(0);
  const WindowAxis height = layer_.window.from_last(1);
  const auto last_tap = [](const WindowAxis& axis, int64_t output) {
    return output * axis.stride + axis.extent() - 1;
  };
  return last_tap(height, (words - 1) / width.output) * padded_size(width) +
         last_tap(width, (words - 1) % width.output) + 1;
}

void LayerStage::follow(LayerStage& source) {
  const auto needed = [this, &source](int64_t step) {
    return source.steps_to_send(
        share_of(source.layer_.words_out, words_taken_by(step), layer_.words_in));
  };
  // hls4ml's default FIFO holds a whole tensor. Registers in a pipeline hold what is under way.
  const int64_t under_way =
      source.loop_.depth / source.loop_.interval + loop_.depth / loop_.interval + 2;
  // Where paths join, the shorter one is taken to buffer all that the longer one has under way.
  const int64_t capacity = layer_.sources.size() > 1
                               ? std::numeric_limits<int64_t>::max()
                               : 2 * source.rows() + under_way * (source.rows() == 1 ? 1 : 0);
  read_from(source, Dependence{needed, [](int64_t /*step*/) { return int64_t{0}; }}, capacity);
}

void LayerStage::begin_row(int64_t frame, int64_t row) {
  const sc_core::sc_time& now = time_now();
  if (frame == 0 && row == 0) first_start_ = now;
  const int64_t call = row == 0 ? loop_.call.value_or(0) : 0;
  const bool must_drain = loop_.call && row + 1 == rows();
  ends_.push(true, now + clock_.span(Cycles(call + loop_.depth)));
  ready_at_ =
      now + clock_.span(Cycles(call + (must_drain ? loop_.depth + handshake_ : loop_.interval)));
  probe_.add_frame(now, ready_at_, frame);
  ready_.cancel();
  ready_.notify(ready_at_ - now);
}

void LayerStage::end_steps() {
  while (ends_.pop()) finish_row();
}

}  // namespace npusim::hls
