#include "machines/npu/compiler/support.hpp"

#include "core/containers.hpp"
#include "graph/counts.hpp"
#include "io/text.hpp"

namespace npusim::npu {
namespace {

Support refused(std::string why) { return {Engine::fallback, std::move(why)}; }

WindowAxis pointwise_over(int64_t size) { return {size, size}; }

/// Whether the depthwise MACs need no more steps than the whole array with weights of zero.
bool depthwise_pays(const Convolution& layer, const Parameters& chip) {
  return chip.depthwise_macs * ceil_div(layer.channels, chip.channels) >=
         chip.kernels * chip.pixels;
}

Convolution convolution_of(const Graph& graph, const Node& node, const Window& window,
                           const Parameters& chip) {
  const Shape& input = graph.shape(node.inputs[0]);
  Convolution layer{window.from_last(1), window.from_last(0), input[1],
                    graph.shape(node.outputs[0])[1], input[0]};
  const bool is_transposed = node.is("ConvTranspose");
  // Each phase of a deconvolution's stride is a convolution of its own, with a part of the taps.
  for (WindowAxis* axis : {&layer.down, &layer.across}) {
    if (!is_transposed) break;
    layer.kernels *= axis->stride;
    const int64_t taps = ceil_div(axis->extent(), axis->stride);
    *axis = {axis->input, std::max(axis->input, ceil_div(axis->output, axis->stride)), taps, 1, 1,
             taps - 1};
  }
  if (window.groups == layer.channels && layer.channels > 1 && depthwise_pays(layer, chip)) {
    // Several kernels for a channel take a pass each.
    layer.times *= layer.kernels / layer.channels;
    layer.kernels = std::exchange(layer.channels, 1);
    layer.is_depthwise = true;
    return layer;
  }
  layer.is_filled_with_zeros = window.groups > 1;
  layer.is_of_an_image = chip.takes_images && layer.channels == 3 && !is_transposed &&
                         window.axes.size() == 2 && layer.across.dilation == 1 &&
                         graph.tensor(node.inputs[0]).kind == Tensor::Kind::input;
  return layer;
}

/// The forms in which the array could run a matrix product, the usual one first.
std::vector<Convolution> forms_of_product(const Graph& graph, const Node& node,
                                          const Layouts& layouts) {
  const Contraction sizes = contraction_of(graph.signature(node));
  const bool swaps = graph.tensor(node.inputs[0]).is_constant();
  const Convolution rows{pointwise_over(swaps ? sizes.n : sizes.m),
                         {},
                         sizes.k,
                         swaps ? sizes.m : sizes.n,
                         sizes.batch};
  const TensorId map = layouts.unflattened(node.inputs[0]);
  const Shape& shape = graph.shape(map);
  if (swaps || shape.size() != 4 || layouts.channel_axis(map) != 1 ||
      sizes.k != shape[1] * shape[2] * shape[3])
    return {rows};
  // A fully connected layer is a convolution as large as its input.
  return {{{shape[2], 1, shape[2]}, {shape[3], 1, shape[3]}, shape[1], sizes.n, shape[0]}, rows};
}

Support on_the_array(const std::vector<Convolution>& forms, const Parameters& chip) {
  for (const Convolution& form : forms) {
    std::vector<Piece> pieces = cut(form, chip);
    if (!pieces.empty()) return {Engine::array, "", form, std::move(pieces)};
  }
  return refused("one window does not fit the buffer");
}

Support of_product(const Graph& graph, const Node& node, const Layouts& layouts,
                   const Parameters& chip) {
  const auto is_constant = [&](size_t input) {
    return graph.tensor(node.inputs[input]).is_constant();
  };
  if (node.inputs.size() < 2) return refused("the NPU has no unit for it");
  if (!is_constant(0) && !is_constant(1) && !chip.multiplies_activations)
    return refused("it needs npu.activation_products");
  if (node.is(Family::matrix_product))
    return on_the_array(forms_of_product(graph, node, layouts), chip);
  const Window window = window_of(graph.signature(node));
  if (window.axes.size() > 2) return refused("it has more than two dimensions");
  if (!node.is_any({"Conv", "ConvTranspose"})) return refused("the NPU has no unit for it");
  Convolution layer = convolution_of(graph, node, window, chip);
  Convolution as_a_map = layer;
  as_a_map.is_of_an_image = false;
  return on_the_array({layer, as_a_map}, chip);
}

Support of_pool(const Graph& graph, const Node& node, const Parameters& chip) {
  const Window window = pool_window_of(graph, node);
  if (window.axes.size() > 2) return refused("it has more than two dimensions");
  if (node.outputs.size() > 1) return refused("the pooling unit gives no indices");
  if (any_of(window.axes,
             [&](const WindowAxis& axis) { return axis.extent() > chip.largest_window; }))
    return refused("its window is larger than pooling.window");
  return {Engine::pooling};
}

bool is_a_pool(const Graph& graph, const Node& node, const Layouts& layouts) {
  if (node.is(Family::pooling) || node.is_any({"GlobalAveragePool", "GlobalMaxPool"})) return true;
  return node.is("ReduceMean") && graph.shape(node.inputs[0]).size() == 4 &&
         layouts.channel_axis(node.inputs[0]) == 1 &&
         reduced_axes(graph.signature(node)) == Axes{2, 3};
}

Support with_a_table(int64_t passes, const Parameters& chip) {
  return chip.has_tables ? Support{Engine::output_stage, "", {}, {}, passes}
                         : refused("it needs npu.tables");
}

}  // namespace

bool needs_a_table(const Graph& graph, const Node& node) {
  const bool divides_by_a_constant = node.is("Div") && graph.tensor(node.inputs[1]).is_constant();
  return !divides_by_a_constant &&
         !node.is_any({"Add", "Sum", "Sub", "Mul", "Neg", "Max", "Min", "Relu", "Clip", "PRelu",
                       "LeakyRelu", "BatchNormalization"});
}

Window pool_window_of(const Graph& graph, const Node& node) {
  if (node.is(Family::pooling)) return window_of(graph.signature(node));
  const Shape& shape = graph.shape(node.inputs[0]);
  return {mapped(Shape(shape.begin() + 2, shape.end()), [](int64_t size) {
    return WindowAxis{size, 1, size};
  })};
}

Support support_for(const Graph& graph, const Node& node, const Layouts& layouts,
                    const Parameters& chip) {
  if (node.kernel != nullptr) return refused("it is a custom kernel");
  if (!contains(chip.operators, node.op->name)) return refused("it is not among npu.operators");
  if (const Precision precision = precision_of(graph, node, Precision::int8);
      precision != Precision::int8)
    return refused(fmt::format("it is in {}, and the NPU in int8", name_of(precision)));
  if (node.is(Family::convolution) || node.is(Family::matrix_product))
    return of_product(graph, node, layouts, chip);
  if (is_a_pool(graph, node, layouts)) return of_pool(graph, node, chip);
  if (node.is(Family::elementwise) || node.is("BatchNormalization")) {
    if (!needs_a_table(graph, node)) return {Engine::output_stage};
    return graph.variable_inputs(node).size() == 1
               ? with_a_table(1, chip)
               : refused("a table takes only one computed operand");
  }
  // One pass for each statistic, and one for the result.
  if (node.is(Family::softmax) || node.is(Family::normalization)) return with_a_table(3, chip);
  if (node.is(Family::movement) || node.is(Family::resize)) return {Engine::output_stage};
  return refused(node.is("ReduceMean") ? "it is no mean over a map's pixels"
                                       : "the NPU has no unit for it");
}

}  // namespace npusim::npu
