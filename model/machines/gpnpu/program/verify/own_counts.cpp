#include "machines/gpnpu/program/verify/own_counts.hpp"

#include "graph/counts.hpp"
#include "graph/geometry.hpp"
#include "graph/state.hpp"
#include "patterns/matchers.hpp"

namespace npusim::gpnpu {
namespace {

Slots slots_for(const Arithmetic& each, double elements) {
  return {0, real(each.simple) * elements, real(each.nonlinear) * elements,
          real(each.divisions) * elements};
}

Slots count_of_softmax(const Graph& graph, const Node& node, const KernelCosts& costs) {
  const double elements = real(graph.elements(node.inputs[0]));
  if (node.is("Hardmax")) return {0, elements};
  double lines = elements;
  for (const int64_t axis : reduced_axes(graph.signature(node)))
    lines /= real(graph.shape(node.inputs[0])[axis]);
  return {0, elements * (costs.softmax_element + 2 * costs.reduce_step), elements, lines};
}

Slots count_of_attention(const Graph& graph, const Pattern& pattern, const KernelCosts& costs) {
  const TensorId scores = graph.node(pattern.attention.softmax).inputs[0];
  const double elements = real(graph.elements(scores));
  Slots count{0, elements * costs.softmax_score, elements,
              elements / real(graph.shape(scores).back())};
  for (const NodeId id : pattern.nodes) count.mac += real(macs_of(graph, graph.node(id)));
  std::vector<ScoreStep> steps;
  find_scores(graph, scores, true, steps);
  for (const ScoreStep& step : steps) {
    const Node& node = *step.node;
    // Scales join that of the softmax, and a mask may follow from the positions.
    const bool may_mask = node.is_any({"Add", "Sub", "Where", "Trilu"});
    if (!may_mask && !is_scaling(graph, node) && !node.is("Cast"))
      count.add(slots_for(arithmetic_of(graph, node), elements), 1);
  }
  return count;
}

}  // namespace

Slots own_count(const Graph& graph, const Node& node, const KernelCosts& costs) {
  const double inputs = real(graph.elements(node.inputs[0]));
  const double outputs = real(graph.elements(node.outputs[0]));
  const Arithmetic& each = node.op->arithmetic;
  switch (node.op->family) {
    case Family::convolution:
    case Family::matrix_product:
    case Family::experts:
    case Family::scan:
      return {real(macs_of(graph, node))};
    case Family::recurrent: {
      Slots count = slots_for(each, outputs);
      count.mac = real(macs_of(graph, node));
      return count;
    }
    case Family::pooling: {
      // Neighbours can share their sums along a row, and then along a column.
      const Window window = window_of(graph.signature(node));
      return slots_for(each,
                       outputs * real(window.from_last(0).kernel + window.from_last(1).kernel - 2));
    }
    case Family::elementwise:
      return slots_for(arithmetic_of(graph, node), outputs);
    case Family::normalization:
      return node.is("LRN") ? Slots{0, outputs * costs.response_norm, outputs}
                            : slots_for(each, outputs);
    case Family::softmax:
      return count_of_softmax(graph, node, costs);
    case Family::reduction:
      return node.is("TopK") ? Slots{0, inputs * costs.select_round} : slots_for(each, inputs);
    case Family::selection:
      return {0, node.is("NonZero") ? inputs : real(graph.elements(node.inputs[1]))};
    case Family::spectral: {
      const Transform transform = transform_of(graph.signature(node));
      return {0, transform.operations * real(transform.lines())};
    }
    case Family::custom: {
      const KernelCost cost = graph.kernel_cost(node);
      // Measured cycles count as ALU work, and include those of the MACs.
      const bool has_both = cost.is_measured && cost.total.macs > 0;
      return {cost.total.macs, has_both ? 0 : cost.total.alu, cost.total.nonlinear,
              cost.total.divides};
    }
    case Family::reshape:
    case Family::movement:
    case Family::resize:
    case Family::indexed:
      break;
  }
  // What is no view passes through the ALU once. Of a cache, only the new rows do.
  if (node.is("TensorScatter")) return {0, real(graph.elements(node.inputs[1]))};
  if (const auto appended = append_of(graph, node))
    return {0, real(graph.elements(appended->rows))};
  // A view that is copied for the sake of one output need not copy its others.
  double least = outputs;
  for (const TensorId output : node.outputs) least = std::min(least, real(graph.elements(output)));
  return {0, least};
}

Slots own_count(const Graph& graph, const Pattern& pattern, const KernelCosts& costs) {
  const double elements = real(graph.elements(pattern.inputs[0]));
  switch (pattern.kind) {
    case Pattern::Kind::silu:
      return slots_for(operator_named("Swish").arithmetic, elements);
    case Pattern::Kind::gelu:
      return slots_for(operator_named("Gelu").arithmetic, elements);
    case Pattern::Kind::layer_norm:
    case Pattern::Kind::group_norm:
      return {0, elements * (costs.norm_element + 2 * costs.reduce_step), 1};
    case Pattern::Kind::rms_norm:
      return {0, elements * (costs.norm_element / 2 + costs.reduce_step), 1};
    case Pattern::Kind::rotary:
      return {0, elements * costs.rotary};
    case Pattern::Kind::attention:
      return count_of_attention(graph, pattern, costs);
    case Pattern::Kind::sampling: {
      const Pattern::Sampling& sizes = pattern.sampling;
      return {0, real(sizes.samples()) * real(sizes.channels * sizes.taps) * costs.filter_tap};
    }
    case Pattern::Kind::decode:
      break;
  }
  double scores = 0;
  for (int64_t map = 0; map < pattern.decode.score_maps; ++map)
    scores += real(graph.elements(pattern.inputs[map]));
  return {0, scores * costs.select_round};
}

}  // namespace npusim::gpnpu
