#include "machines/npu/compiler/layouts.hpp"

#include <set>

#include "core/containers.hpp"
#include "graph/geometry.hpp"

namespace npusim::npu {
namespace {

int64_t usual_axis(const Shape& shape) { return shape.size() >= 4 ? 1 : count_of(shape) - 1; }

/// The axes along which a part differs from its whole.
Axes cut_axes(const Shape& part, const Shape& whole) {
  Axes axes;
  for (int64_t axis = 0; axis < count_of(whole); ++axis) {
    if (part.at(axis) != whole[axis]) axes.push_back(axis);
  }
  return axes;
}

}  // namespace

Layouts::Layouts(const Graph& graph, const Parameters& chip)
    : graph_(graph), chip_(chip), axes_(mapped(graph.tensors(), [](const Tensor& tensor) {
        return usual_axis(tensor.type.shape);
      })) {
  for (const Node& node : graph.nodes()) {
    for (const TensorId output : node.outputs) axes_[output] = axis_after(node, output);
  }
}

int64_t Layouts::axis_after(const Node& node, TensorId output) const {
  const Shape& shape = graph_.shape(output);
  if (node.is(Family::convolution) || node.is(Family::pooling) ||
      node.is_any({"GlobalAveragePool", "GlobalMaxPool"}))
    return 1;
  if (node.is(Family::matrix_product) || shape.empty()) return count_of(shape) - 1;
  if (node.is("Transpose")) {
    const Axes order = permutation_of(graph_.signature(node));
    return is_a_view(node)
               ? std::find(order.begin(), order.end(), axes_[node.inputs[0]]) - order.begin()
               : count_of(shape) - 1;
  }
  for (const TensorId input : graph_.variable_inputs(node)) {
    if (node.is(Family::reshape)) {
      // Channels that are split, as into heads, stay innermost.
      const auto same = std::find(shape.rbegin(), shape.rend(), channels(input));
      return same == shape.rend() || axes_[input] + 1 == count_of(graph_.shape(input))
                 ? count_of(shape) - 1
                 : shape.rend() - same - 1;
    }
    if (graph_.shape(input).size() == shape.size()) return axes_[input];
  }
  return usual_axis(shape);
}

bool Layouts::is_a_view(const Node& node) const {
  if (node.kernel != nullptr) return false;
  if (node.is(Family::reshape)) return true;
  if (node.is("Pad"))
    return all_of(padding_of(graph_.signature(node)), [](int64_t amount) { return amount == 0; });
  if (node.is("Cast"))
    return graph_.tensor(node.inputs[0]).type.data == graph_.tensor(node.outputs[0]).type.data;
  if (node.is("Transpose")) {
    // Moving the channels alone changes nothing in memory.
    const Shape& shape = graph_.shape(node.inputs[0]);
    Axes others;
    for (const int64_t axis : permutation_of(graph_.signature(node))) {
      if (axis != axes_[node.inputs[0]] && shape[axis] > 1) others.push_back(axis);
    }
    return std::is_sorted(others.begin(), others.end());
  }
  if (node.is("Split")) return true;
  // One tensor cannot lie in two places.
  if (node.is("Concat"))
    return std::set(node.inputs.begin(), node.inputs.end()).size() == node.inputs.size();
  if (!node.is("Slice")) return false;
  const auto is_dense = [](const SliceAxis& axis) { return axis.step == 1; };
  return cut_axes(graph_.shape(node.outputs[0]), graph_.shape(node.inputs[0])).size() <= 1 &&
         all_of(slice_of(graph_.signature(node)), is_dense);
}

int64_t Layouts::channels(TensorId tensor) const {
  return axes_[tensor] < 0 ? 1 : graph_.shape(tensor)[axes_[tensor]];
}

TensorId Layouts::unflattened(TensorId tensor) const {
  while (graph_.producer(tensor) != nullptr && graph_.producer(tensor)->is(Family::reshape))
    tensor = graph_.producer(tensor)->inputs[0];
  return tensor;
}

}  // namespace npusim::npu
