#include "machines/hls/timing.hpp"

#include "core/containers.hpp"

namespace npusim::hls {
namespace {

using Kind = Layer::Kind;

/// Under Latency, RF only caps the multipliers, so a small product is done sooner.
int64_t rounds_for(int64_t products, int64_t reuse) {
  return ceil_div(products, ceil_div(products, reuse));
}

/// One cell serves all steps, and a step needs the state of the one before, so nothing overlaps.
/// The products of the input and of the state run side by side.
Loop recurrent_loop(const Layer& layer, const Parameters& model) {
  const int64_t step = std::max(rounds_for(layer.products(), layer.reuse),
                                rounds_for(layer.state_products(), layer.cell.reuse)) +
                       model.dense_depth + model.recurrent_step;
  return {layer.cell.steps, step, step, model.call};
}

Loop parallel_loop(const Layer& layer, const Parameters& model) {
  if (layer.kind == Kind::softmax) return {1, 1, std::max<int64_t>(model.softmax_latency, 1)};
  if (layer.n_in == 0) return {};
  if (layer.kind != Kind::convolution) {
    const int64_t rounds = rounds_for(layer.products(), layer.reuse);
    return {1, rounds, rounds + model.dense_depth};
  }
  const int64_t groups = layer.words_out / layer.parallel;
  if (model.rules == Rules::current && layer.reuse == 1)
    return {groups, 1, model.unrolled_depth, model.call};
  const int64_t group =
      layer.reuse +
      (layer.strategy == Strategy::resource ? model.resource_overhead : model.latency_overhead);
  return {groups, group, group, model.call};
}

Loop streaming_loop(const Layer& layer, const Parameters& model) {
  const bool resource = layer.strategy == Strategy::resource;
  const int64_t pixels = layer.window.axes.empty()
                             ? std::max(layer.words_in, layer.words_out)
                             : product(mapped(layer.window.axes, padded_size));
  const int64_t pixel = layer.reuse + model.stream_resource_overhead;
  switch (layer.kind) {
    case Kind::convolution:
      return resource ? Loop{pixels, pixel, pixel, model.call}
                      : Loop{pixels, layer.reuse, layer.reuse + model.stream_depth, 0};
    case Kind::dense:
      // A dense layer gathers all its words before it multiplies, so the product's time is the
      // loop's depth.
      return {pixels, 1,
              resource ? layer.reuse + model.stream_dense_overhead
                       : std::max(layer.reuse, model.stream_dense_least) + (pixels > 1 ? 1 : 0),
              0};
    case Kind::pooling:
      return {pixels, 1, 1 + model.stream_depth, 0};
    case Kind::softmax:
      return {pixels, 1, 1 + model.softmax_latency, 0};
    case Kind::recurrent:
    case Kind::pointwise:
    case Kind::movement:
      break;
  }
  const int64_t interval = layer.n_in > 0 ? std::min(layer.reuse, layer.n_out) : 1;
  return {pixels, interval, interval + model.stream_pointwise_depth};
}

}  // namespace

Loop loop_of(const Layer& layer, const Parameters& model) {
  if (layer.kind == Kind::recurrent) return recurrent_loop(layer, model);
  return model.io_type == IoType::io_stream ? streaming_loop(layer, model)
                                            : parallel_loop(layer, model);
}

}  // namespace npusim::hls
