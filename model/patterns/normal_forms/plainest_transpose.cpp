#include "core/containers.hpp"
#include "patterns/normal_forms/element_order.hpp"
#include "patterns/normal_forms/normalize.hpp"

namespace npusim {
namespace {

constexpr int kMostReshapes = 8;

size_t long_axes_in(const Shape& shape) { return without_ones(shape).size(); }

/// The Transpose that `node` is, or that leads to it through reshapes which nothing else reads.
const Node* transpose_ending_in(const Graph& graph, const Node& node) {
  const Node* next = graph.sole_consumer(node.outputs[0]);
  if (next != nullptr && next->is(Family::reshape)) return nullptr;
  const Node* found = &node;
  while (found != nullptr && found->is(Family::reshape)) {
    const TensorId input = found->inputs[0];
    found = graph.sole_consumer(input) != nullptr ? graph.producer(input) : nullptr;
  }
  return found != nullptr && found->is("Transpose") && reorders(*found) &&
                 found->block.number == node.block.number
             ? found
             : nullptr;
}

/// What the Transpose reads, before any reshapes. Those that follow another Transpose are left to
/// it.
TensorId source_of(const Graph& graph, const Node& transpose) {
  TensorId source = transpose.inputs[0];
  for (int step = 0; step < kMostReshapes; ++step) {
    const Node* before = graph.producer(source);
    if (before == nullptr || before->block.number != transpose.block.number) break;
    if (before->is("Transpose")) return transpose.inputs[0];
    // An Identity stands for a quantizer.
    if (!before->is(Family::reshape) || before->is("Identity")) break;
    source = before->inputs[0];
  }
  return source;
}

/// Attention's heads are recognized by their own axes, so their spelling stays.
bool leads_to_attention(const Graph& graph, TensorId tensor) {
  for (int step = 0; step < kMostReshapes; ++step) {
    if (graph.tensor(tensor).consumers.empty()) return false;
    const Node& reader = graph.node(graph.tensor(tensor).consumers[0]);
    if (reader.is(Family::matrix_product))
      return graph.variable_inputs(reader).size() > 1 && graph.tensor(tensor).type.rank() > 3;
    if (!reader.is(Family::elementwise) && !reader.is(Family::movement) &&
        !reader.is(Family::reshape))
      return false;
    tensor = reader.outputs[0];
  }
  return false;
}

}  // namespace

Rewrite as_plainest_transpose(const Graph& graph, const Node& node) {
  const Node* transpose = transpose_ending_in(graph, node);
  if (transpose == nullptr) return nullptr;
  const TensorId source = source_of(graph, *transpose);
  const Shape& result = graph.shape(node.outputs[0]);
  const ElementOrder order = order_after(graph, {transpose}).value_or(ElementOrder{});
  // One that moves nothing is left to the compilers.
  if (order.size() < 2) return nullptr;
  size_t fewest = long_axes_in(graph.shape(transpose->inputs[0]));
  std::optional<Transposition> plainest;
  for (const auto& form :
       {transposing_source(order, graph.shape(source)), transposing_into(order, result)}) {
    if (!form || long_axes_in(form->shape) >= fewest) continue;
    plainest = form;
    fewest = long_axes_in(form->shape);
  }
  if (!plainest || leads_to_attention(graph, node.outputs[0])) return nullptr;
  return [=, form = *plainest](Emitter& emit) {
    return std::vector{
        emit_transposition(emit, emit.carried(source), form, result, transpose->name)};
  };
}

}  // namespace npusim
