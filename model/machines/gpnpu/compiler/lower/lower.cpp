#include "machines/gpnpu/compiler/lower/lower.hpp"

#include "core/containers.hpp"
#include "graph/counts.hpp"
#include "graph/dependency_order.hpp"
#include "graph/state.hpp"
#include "machines/gpnpu/compiler/lower/families.hpp"

namespace npusim::gpnpu {
namespace {

/// The node that stands for `node` in the schedule: itself, or the last node of its pattern.
NodeId step_of(const Patterns& patterns, NodeId node) {
  const Pattern* pattern = patterns.containing(node);
  return pattern == nullptr ? node : pattern->nodes.back();
}

/// Depth first from the outputs. That keeps chains together for fusion, whatever the file's order.
std::vector<NodeId> schedule(const Graph& graph, const Patterns& patterns) {
  // Item 0 stands for the outputs, and item n + 1 for node n.
  std::vector<std::vector<size_t>> needs(graph.nodes().size() + 1);
  const auto add_need = [&](size_t item, TensorId tensor) {
    const NodeId producer = graph.tensor(tensor).producer;
    if (producer != kNoNode) needs[item].push_back(step_of(patterns, producer) + 1);
  };
  for (const GraphOutput& output : graph.outputs()) add_need(0, output.tensor);
  for (const Node& node : graph.nodes()) {
    const NodeId id = graph.id_of(node);
    if (step_of(patterns, id) != id) continue;
    const Pattern* pattern = patterns.containing(id);
    std::vector<TensorId> inputs = pattern != nullptr ? pattern->inputs : node.inputs;
    // Small side operands first, so that they do not come between a large one and its reader.
    if (node.is(Family::elementwise)) {
      std::stable_sort(inputs.begin(), inputs.end(), [&](TensorId a, TensorId b) {
        return graph.elements(a) < graph.elements(b);
      });
    }
    for (const TensorId input : inputs) add_need(id + 1, input);
  }
  std::vector<NodeId> order;
  for (const size_t item :
       dependency_order(needs, [](size_t item) { return std::to_string(item); })) {
    const NodeId node = static_cast<NodeId>(item) - 1;
    if (item > 0 && step_of(patterns, node) == node) order.push_back(node);
  }
  return order;
}

void lower_node(KernelBuilder& builder, const Node& node) {
  if (const auto appended = append_of(builder.graph, node))
    return lower_append(builder, node, appended->rows);
  switch (node.op->family) {
    case Family::convolution:
      return lower_convolution(builder, node);
    case Family::matrix_product:
      return lower_matrix_product(builder, node);
    case Family::experts:
      return lower_expert_product(builder, node);
    case Family::pooling:
      return lower_pool(builder, node);
    case Family::elementwise:
      return lower_elementwise(builder, node);
    case Family::normalization:
      return lower_channel_norm(builder, node);
    case Family::softmax:
      return lower_softmax(builder, node);
    case Family::reduction:
      return lower_reduction(builder, node);
    case Family::reshape:
      return lower_reshape(builder, node);
    case Family::movement:
      return lower_movement(builder, node);
    case Family::resize:
      return lower_resize(builder, node);
    case Family::indexed:
      return lower_indexed(builder, node);
    case Family::recurrent:
      return lower_recurrent(builder, node);
    case Family::scan:
      return lower_scan(builder, node);
    case Family::selection:
      return lower_selection(builder, node);
    case Family::spectral:
      return lower_fourier(builder, node);
    case Family::custom:
      return lower_custom(builder, node);
  }
}

bool lower_pattern(KernelBuilder& builder, const Pattern& pattern) {
  switch (pattern.kind) {
    case Pattern::Kind::attention:
      return lower_attention(builder, pattern);
    case Pattern::Kind::decode:
      lower_decode(builder, pattern);
      break;
    case Pattern::Kind::sampling:
      lower_sampling(builder, pattern);
      break;
    case Pattern::Kind::silu:
    case Pattern::Kind::gelu:
      lower_activation(builder, pattern);
      break;
    case Pattern::Kind::rotary:
      lower_rotary(builder, pattern);
      break;
    case Pattern::Kind::layer_norm:
    case Pattern::Kind::rms_norm:
      lower_axis_norm(builder, pattern);
      break;
    case Pattern::Kind::group_norm:
      lower_group_norm(builder, pattern);
      break;
  }
  return true;
}

/// The widest of the nodes' precisions.
Precision precision_for(const Graph& graph, const std::vector<NodeId>& nodes,
                        const Parameters& chip) {
  Precision widest = precision_of(graph, graph.node(nodes[0]), chip.precision);
  for (const NodeId node : nodes) {
    const Precision precision = precision_of(graph, graph.node(node), chip.precision);
    if (activation_bytes(precision) > activation_bytes(widest)) widest = precision;
  }
  return widest;
}

}  // namespace

KernelGraph lower(const Graph& graph, const Patterns& patterns, const Parameters& chip,
                  const std::set<NodeId>& apart, const std::set<TensorId>& held) {
  KernelBuilder builder(graph, chip);
  builder.weights_to_hold = held;
  const auto lower_step = [&](const std::vector<NodeId>& nodes, const Pattern* pattern) {
    builder.begin(nodes, precision_for(graph, nodes, chip));
    if (pattern == nullptr) lower_node(builder, graph.node(nodes[0]));
    if (pattern != nullptr && !lower_pattern(builder, *pattern)) return false;
    builder.end();
    for (const TensorId result :
         pattern != nullptr ? pattern->outputs : graph.node(nodes[0]).outputs) {
      if (!graph.tensor(result).is_output) continue;
      builder.begin({}, builder.precision());
      lower_output(builder, result);
    }
    return true;
  };
  for (const NodeId id : schedule(graph, patterns)) {
    const Pattern* pattern = patterns.containing(id);
    const bool as_one = pattern != nullptr && apart.count(id) == 0;
    if (as_one && lower_step(pattern->nodes, pattern)) continue;
    for (const NodeId node : pattern != nullptr ? pattern->nodes : std::vector{id})
      lower_step({node}, nullptr);
  }
  // An input that is also an output is copied through the chip. A constant one needs no work.
  for (const TensorId input : graph.inputs()) {
    builder.begin({}, chip.precision);
    if (graph.tensor(input).is_output) lower_output(builder, input);
  }
  return std::move(builder).finish();
}

}  // namespace npusim::gpnpu
