#include "machines/hls/compiler/recurrent.hpp"

#include "core/containers.hpp"

namespace npusim::hls {
namespace {

bool picks_or_transposes(const Graph& graph, const Node& node) {
  return node.is_any({"Transpose", "Slice"}) ||
         (node.is("Gather") && graph.tensor(node.inputs[1]).is_constant());
}

}  // namespace

Layer recurrent_layer(const Graph& graph, const Node& node, int64_t inferences) {
  const Recurrence sizes = recurrence_of(graph.signature(node));
  Layer layer;
  layer.kind = Layer::Kind::recurrent;
  layer.type = node.is("RNN") ? "SimpleRNN" : node.op->name;
  layer.timing_is_assumed = true;
  layer.n_in = sizes.inputs;
  layer.n_out = sizes.gates * sizes.hidden;
  layer.cell = {sizes.steps * ceil_div(sizes.batch, inferences), sizes.hidden, sizes.directions};
  layer.words_in = layer.words_out = layer.cell.steps;
  layer.works_on_whole_tensors =
      node.attributes.has("direction") && node.attributes.word("direction") != "forward";
  return layer;
}

bool is_recurrent_result(const Graph& graph, TensorId tensor) {
  const Node* node = graph.producer(tensor);
  while (node != nullptr &&
         (node->is(Family::reshape) || node->is("Concat") || picks_or_transposes(graph, *node)))
    node = graph.producer(node->inputs[0]);
  return node != nullptr && node->is(Family::recurrent);
}

bool adapts_a_recurrence(const Graph& graph, const Node& node) {
  if (!picks_or_transposes(graph, node)) return false;
  const auto recurs = [&](NodeId id) { return graph.node(id).is(Family::recurrent); };
  return is_recurrent_result(graph, node.inputs[0]) ||
         (node.is("Transpose") && any_of(graph.tensor(node.outputs[0]).consumers, recurs));
}

}  // namespace npusim::hls
