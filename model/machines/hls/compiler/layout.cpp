#include "machines/hls/compiler/layout.hpp"

#include "graph/geometry.hpp"

namespace npusim::hls {
namespace {

bool keeps_layout(const Node& node) {
  return node.is(Family::elementwise) || node.is_any({"Identity", "Pad", "Resize", "Concat"});
}

/// Follows `next` to the first node whose work depends on the layout. May give null.
template <typename Next>
const Node* nearest_with_layout(const Node* node, Next next) {
  constexpr int farthest = 32;
  for (int step = 0; step < farthest && node != nullptr && keeps_layout(*node); ++step)
    node = next(*node);
  return node;
}

bool has_channels_last(const Graph& graph, const Node& node) {
  const auto transposes = [&](const Node* other, const Axes& map_order) {
    if (other == nullptr || !other->is("Transpose")) return false;
    const Axes order = permutation_of(graph.signature(*other));
    return order == map_order || order == Axes{0, 2, 1};
  };
  const Node* before = nearest_with_layout(&node, [&](const Node& at) {
    const std::vector<TensorId> operands = graph.variable_inputs(at);
    return operands.empty() ? nullptr : graph.producer(operands[0]);
  });
  const Node* after = nearest_with_layout(&node, [&](const Node& at) {
    const std::vector<NodeId>& readers = graph.tensor(at.outputs[0]).consumers;
    return readers.empty() ? nullptr : &graph.node(readers[0]);
  });
  const auto has_window = [](const Node* other) {
    return other != nullptr && (other->is(Family::convolution) || other->is(Family::pooling));
  };
  if (has_window(before) || has_window(after)) return false;
  return transposes(before, {0, 2, 3, 1}) || transposes(after, {0, 3, 1, 2});
}

std::optional<Recurrence> first_recurrence(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    if (node.is(Family::recurrent)) return recurrence_of(graph.signature(node));
  }
  return std::nullopt;
}

}  // namespace

int64_t leading_size(const Graph& graph) {
  if (graph.inputs().empty() || graph.shape(graph.inputs()[0]).size() < 2) return 1;
  const Shape& shape = graph.shape(graph.inputs()[0]);
  const std::optional<Recurrence> sizes = first_recurrence(graph);
  const bool has_time_first = sizes && shape[0] == sizes->steps && shape[1] == sizes->batch;
  return shape[has_time_first ? 1 : 0];
}

int64_t inferences_of(const Workload& workload) {
  const Graph& graph = workload.graph;
  const int64_t size = leading_size(graph);
  // Around a recurrent layer, the first axis counts steps or directions.
  if (const std::optional<Recurrence> sizes = first_recurrence(graph))
    return sizes->batch == size ? size : frames_of(graph);
  const auto keeps_apart = [&](const Tensor& tensor) {
    const Shape& shape = tensor.type.shape;
    return tensor.is_constant() || (!shape.empty() && shape[0] % size == 0);
  };
  return !workload.independent && all_of(graph.tensors(), keeps_apart) ? size : frames_of(graph);
}

Axes pixel_axes(const Graph& graph, const Node& node) {
  const int64_t rank = count_of(graph.shape(node.outputs[0]));
  return has_channels_last(graph, node) ? sequence<int64_t>(1, rank - 1)
                                        : sequence<int64_t>(2, rank);
}

}  // namespace npusim::hls
