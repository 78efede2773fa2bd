#include "machines/hls/hardware/layer_stage.hpp"

#include "base/containers.hpp"

namespace npusim::hls {
namespace {

using Kind = Layer::Kind;

/// A streaming window walks over its padding too, as a ZeroPadding layer sends it.
int64_t padded_size(const WindowAxis& axis) {
  return std::max(axis.pad_before + axis.input, (axis.output - 1) * axis.stride + axis.extent());
}

Loop parallel_loop(const Layer& layer, const Parameters& model) {
  if (layer.kind == Kind::softmax) return {1, 1, std::max<int64_t>(model.softmax_latency, 1)};
  if (layer.n_in == 0) return {};
  if (layer.kind != Kind::convolution) {
    // Under Latency, RF only caps the multipliers, so a small layer is done sooner.
    const int64_t rounds = ceil_div(layer.n_in * layer.n_out, layer.multipliers());
    return {1, rounds, rounds + 1};
  }
  const int64_t groups = layer.words_out / layer.parallel;
  if (model.rules == Rules::current && layer.reuse == 1) return {groups, 1, 2, 1};
  const int64_t group =
      layer.reuse +
      (layer.strategy == Strategy::resource ? model.resource_overhead : model.latency_overhead);
  return {groups, group, group, 1};
}

Loop streaming_loop(const Layer& layer, const Parameters& model) {
  const bool resource = layer.strategy == Strategy::resource;
  const int64_t pixels =
      layer.window.axes.empty() ? layer.words_in : product(mapped(layer.window.axes, padded_size));
  const int64_t pixel = layer.reuse + model.stream_resource_overhead;
  switch (layer.kind) {
    case Kind::convolution:
      return resource ? Loop{pixels, pixel, pixel, 1}
                      : Loop{pixels, layer.reuse, layer.reuse + model.stream_depth, 0};
    case Kind::dense:
      // It gathers its words and only then multiplies, so the product is the depth of the last
      // step.
      return {pixels, 1,
              resource ? layer.reuse + 4 : std::max<int64_t>(layer.reuse, 3) + (pixels > 1 ? 1 : 0),
              0};
    case Kind::pooling:
      return {pixels, 1, 1 + model.stream_depth, 0};
    case Kind::softmax:
      return {pixels, 1, 1 + model.softmax_latency, 0};
    case Kind::pointwise:
      break;
  }
  const int64_t interval = layer.n_in > 0 ? std::min(layer.reuse, layer.n_out) : 1;
  return {pixels, interval, interval + 2};
}

}  // namespace

Loop loop_of(const Layer& layer, const Parameters& model) {
  return model.io_type == IoType::io_stream ? streaming_loop(layer, model)
                                            : parallel_loop(layer, model);
}

LayerStage::LayerStage(const sc_core::sc_module_name& name, const Layer& layer,
                       const Parameters& model, int64_t handshake)
    : LayerStage(name, layer, model, handshake, loop_of(layer, model)) {}

LayerStage::LayerStage(const sc_core::sc_module_name& name, const Layer& layer,
                       const Parameters& model, int64_t handshake, const Loop& loop)
    : StreamStage(name, loop.steps, std::numeric_limits<int64_t>::max()),
      layer_(layer),
      streams_(model.io_type == IoType::io_stream),
      loop_(loop),
      handshake_(handshake),
      clock_(model.clock) {
  SC_METHOD(end_steps);
  sensitive << ends_.due();
  dont_initialize();
  SC_METHOD(resume);
  sensitive << ready_;
  dont_initialize();
}

int64_t LayerStage::words_taken_by(int64_t step) const {
  if (!streams_) return layer_.words_in;
  if (layer_.window.axes.empty()) return step + 1;
  const WindowAxis width = layer_.window.from_last(0);
  const WindowAxis height = layer_.window.from_last(1);
  const int64_t row = step / padded_size(width) - height.pad_before;
  const int64_t in_row =
      std::clamp<int64_t>(step % padded_size(width) + 1 - width.pad_before, 0, width.input);
  return std::clamp<int64_t>(row * width.input + in_row, 0, layer_.words_in);
}

int64_t LayerStage::steps_to_send(int64_t words) const {
  if (words == 0) return 0;
  if (!streams_ || layer_.window.axes.empty())
    return streams_ && layer_.words_out == layer_.words_in ? words : rows();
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
    const int64_t sent = source.layer_.words_out;
    return source.steps_to_send(
        sent - scaled(sent, layer_.words_in - words_taken_by(step), layer_.words_in));
  };
  // hls4ml's default FIFO holds a whole tensor. Registers in a pipeline hold what is under way.
  const int64_t under_way =
      source.loop_.depth / source.loop_.interval + loop_.depth / loop_.interval + 2;
  read_from(source, Dependence{needed, [](int64_t /*step*/) { return int64_t{0}; }},
            2 * source.rows() + under_way * (source.rows() == 1 ? 1 : 0));
}

void LayerStage::begin_row(int64_t frame, int64_t row) {
  const sc_core::sc_time& now = sc_core::sc_time_stamp();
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
