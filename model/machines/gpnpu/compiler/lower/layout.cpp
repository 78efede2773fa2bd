#include "machines/gpnpu/compiler/lower/layout.hpp"

#include "core/containers.hpp"
#include "graph/geometry.hpp"

namespace npusim::gpnpu {
namespace {

std::optional<Layout> wanted_by_readers(const Graph& graph, TensorId tensor, int steps_left) {
  const std::vector<NodeId>& readers = graph.tensor(tensor).consumers;
  if (readers.empty() || steps_left == 0) return std::nullopt;
  const Node& node = graph.node(readers[0]);
  const Shape& shape = graph.shape(tensor);
  const Shape& result = graph.shape(node.outputs[0]);
  if (node.is(Family::convolution) || node.is(Family::pooling)) return channel_layout(shape);
  if (node.is(Family::softmax) || node.is_any({"LayerNormalization", "RMSNormalization"})) {
    if (tensor == node.inputs[0]) return layout_of(shape, reduced_axes(graph.signature(node)));
  }
  if (node.is("MatMul") && tensor == node.inputs[0]) return layout_of(shape, {count_of(shape) - 1});

  const bool follows =
      node.is(Family::elementwise) || node.is(Family::reshape) || node.is(Family::movement);
  const auto later =
      follows ? wanted_by_readers(graph, node.outputs[0], steps_left - 1) : std::nullopt;
  if (!later) return std::nullopt;
  if (node.is(Family::reshape)) return reshaped(result, *later, shape);
  if (!node.is("Transpose")) return of_operand(shape, result.size(), *later);
  const Axes order = permutation_of(graph.signature(node));
  Layout layout;
  for (size_t axis = 0; axis < order.size(); ++axis) layout[order[axis]] = (*later)[axis];
  return layout;
}

}  // namespace

Layout layout_of(const Shape& shape, const Axes& depth_axes) {
  Layout layout;
  for (const int64_t axis : depth_axes) layout[axis] = shape[axis] > 1;
  return layout;
}

Layout channel_layout(const Shape& shape) {
  return shape.size() < 2 ? Layout() : layout_of(shape, {1});
}

int64_t depth_of(const Shape& shape, Layout layout) {
  int64_t depth = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) depth *= layout[axis] ? shape[axis] : 1;
  return depth;
}

int64_t positions_of(const Shape& shape, Layout layout) {
  return product(shape) / depth_of(shape, layout);
}

std::optional<Layout> reshaped(const Shape& from, Layout layout, const Shape& to) {
  Layout result;
  size_t next = 0;
  bool in_depth = false;
  int64_t run = 1;  // What is left of a run of source axes of one kind.
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis] == 1) continue;
    for (; next < from.size() && (run == 1 || from[next] == 1 || layout[next] == in_depth);
         ++next) {
      if (run == 1) in_depth = layout[next];
      run *= from[next];
    }
    if (run % to[axis] != 0) return std::nullopt;
    run /= to[axis];
    result[axis] = in_depth;
  }
  return result;
}

std::optional<Layout> transposed(const Shape& from, Layout layout, const Axes& order) {
  Layout result;
  int64_t last_position = -1;
  for (size_t axis = 0; axis < order.size(); ++axis) {
    result[axis] = layout[order[axis]];
    if (result[axis] || from[order[axis]] == 1) continue;
    if (order[axis] < last_position) return std::nullopt;
    last_position = order[axis];
  }
  return result;
}

Layout of_operand(const Shape& operand, size_t result_rank, Layout result) {
  Layout layout;
  for (size_t back = 1; back <= std::min(operand.size(), result_rank); ++back) {
    layout[operand.size() - back] =
        result[result_rank - back] && operand[operand.size() - back] > 1;
  }
  return layout;
}

Layout wanted_layout(const Graph& graph, TensorId tensor) {
  constexpr int most_steps = 8;
  if (const auto wanted = wanted_by_readers(graph, tensor, most_steps)) return *wanted;
  // Otherwise the shorter of the two usual channel axes, which leaves more positions for the PEs.
  const Shape& shape = graph.shape(tensor);
  if (shape.empty()) return {};
  const int64_t last = count_of(shape) - 1;
  return layout_of(shape, {last >= 2 && shape[1] < shape[last] ? 1 : last});
}

}  // namespace npusim::gpnpu
