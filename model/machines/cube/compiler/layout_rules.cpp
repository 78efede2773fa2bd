#include "machines/cube/compiler/layout_rules.hpp"

#include "graph/geometry.hpp"
#include "io/text.hpp"

namespace npusim::cube {
namespace {

/// Whether a tensor has several rows for each frame. A fully connected layer's has only one.
bool holds_matrices(const Graph& graph, TensorId tensor) {
  const Shape& shape = graph.shape(tensor);
  return shape.size() > 1 && shape[shape.size() - 2] > (shape.size() == 2 ? frames_of(graph) : 1);
}

bool have_like_matrices(const Shape& a, const Shape& b) {
  return a.size() > 1 && b.size() > 1 && std::equal(a.end() - 2, a.end(), b.end() - 2);
}

bool works_on_each_element(const Graph& graph, const Node& node) {
  return node.is(Family::elementwise) || is_pointwise_kernel(graph, node);
}

bool keeps_five_hd(const Graph& graph, const Node& node, int64_t width) {
  return works_on_each_element(graph, node) || node.is(Family::resize) ||
         node.is_any({"BatchNormalization", "GlobalAveragePool", "GlobalMaxPool", "Identity"}) ||
         (node.is(Family::reduction) && starts_with(node.op->name, "Reduce") &&
          !contains(reduced_axes(graph.signature(node)), 1)) ||
         (node.is_any({"Concat", "Split", "Slice", "Pad"}) &&
          cuts_whole_blocks(graph, node, width));
}

/// A softmax keeps the layout only if its rows need no padding, which would enter its sums.
bool keeps_fractal_nz(const Graph& graph, const Node& node, int64_t width) {
  return works_on_each_element(graph, node) || node.is(Family::reshape) ||
         (node.is(Family::softmax) && has_whole_rows(graph.shape(node.outputs[0]), width));
}

}  // namespace

Layout layout_for(const Graph& graph, const Node& node, int64_t width, const LayoutOf& written_in) {
  if (node.is(Family::convolution) || node.is(Family::pooling)) return Layout::five_hd;
  if (node.is(Family::matrix_product))
    return holds_matrices(graph, node.outputs[0]) ? Layout::fractal_nz : Layout::plain;
  const std::vector<TensorId> inputs = graph.variable_inputs(node);
  const Shape& result = graph.shape(node.outputs[0]);
  const auto is_a_map = [&](TensorId id) {
    return (written_in(id) == Layout::five_hd || written_in(id) == Layout::small_channel) &&
           graph.shape(id).size() == result.size();
  };
  const auto is_in_blocks = [&](TensorId id) {
    return written_in(id) == Layout::fractal_nz && have_like_matrices(graph.shape(id), result);
  };
  if (result.size() > 2 && any_of(inputs, is_a_map) && keeps_five_hd(graph, node, width))
    return Layout::five_hd;
  return any_of(inputs, is_in_blocks) && keeps_fractal_nz(graph, node, width) ? Layout::fractal_nz
                                                                              : Layout::plain;
}

Layout layout_of_input(const Graph& graph, const Node& node, TensorId input, Layout layout,
                       const LayoutOf& written_in) {
  const Shape& shape = graph.shape(input);
  const Shape& result = graph.shape(node.outputs[0]);
  const bool multiplies = node.is(Family::matrix_product);
  if (layout == Layout::fractal_nz)
    return (multiplies ? shape.size() > 1 : have_like_matrices(shape, result)) ? layout
                                                                               : Layout::plain;
  // A fully connected layer reads any layout, with its weights in that order.
  if (multiplies && shape.size() == 2) return written_in(input);
  return shape.size() == result.size() ? layout : Layout::plain;
}

Shape padded(Shape shape, Layout layout, int64_t width) {
  const size_t rank = shape.size();
  if (layout == Layout::plain || rank < 2) return shape;
  if (layout == Layout::fractal_nz) shape[rank - 2] = round_up(shape[rank - 2], kBlock);
  int64_t& blocked = shape[layout == Layout::fractal_nz ? rank - 1 : 1];
  blocked = round_up(blocked, layout == Layout::small_channel ? 4 : kBlockBytes / width);
  return shape;
}

bool has_whole_rows(const Shape& shape, int64_t width) {
  return !shape.empty() && shape.back() * width % kBlockBytes == 0;
}

bool joins_whole_maps(const Graph& graph, const Node& node) {
  const Shape& result = graph.shape(node.outputs[0]);
  return node.is("Concat") && result[0] == 1 && all_of(node.inputs, [&](TensorId id) {
           return graph.producer(id) != nullptr && graph.shape(id)[1] < result[1];
         });
}

int64_t row_between(const Shape& shape, Layout from, Layout to) {
  if (shape.size() < 2) return 1;
  return from == Layout::fractal_nz || to == Layout::fractal_nz
             ? shape.back()
             : span_of(shape, 2, count_of(shape));
}

int64_t row_of_a_transpose(const Graph& graph, const Node& node, int64_t width) {
  const Shape& from = graph.shape(node.inputs[0]);
  const Axes order = permutation_of(graph.signature(node));
  // The last axes of the operand that stay together in the result, and the reverse.
  auto first = std::find(order.begin(), order.end(), count_of(order) - 1);
  if (first == order.end()) return 1;
  while (first != order.begin() && first[-1] == *first - 1) --first;
  const int64_t read = span_of(from, *first, count_of(from));
  auto last = order.end() - 1;
  while (last != order.begin() && last[-1] == *last - 1) --last;
  const int64_t written = span_of(from, *last, order.back() + 1);
  return read > 1 && read * width % kBlockBytes != 0 ? read : written;
}

bool cuts_whole_blocks(const Graph& graph, const Node& node, int64_t width) {
  const int64_t block = kBlockBytes / width;
  const auto is_whole = [&](TensorId id) { return graph.shape(id)[1] % block == 0; };
  if (node.is("Slice") && slice_of(graph.signature(node))[1].start % block != 0) return false;
  const int64_t channels = graph.shape(node.inputs[0])[1];
  const auto is_uncut = [&](TensorId id) { return graph.shape(id)[1] == channels; };
  return all_of(node.outputs, is_uncut) ||
         (all_of(node.inputs, is_whole) && all_of(node.outputs, is_whole));
}

}  // namespace npusim::cube
