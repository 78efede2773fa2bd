#include "passes/caches.hpp"

#include "core/containers.hpp"
#include "passes/matchers.hpp"

namespace npusim {
namespace {

bool only_rearranges(const Node& node) {
  return node.is(Family::reshape) ||
         node.is_any({"Transpose", "Slice", "Split", "Expand", "Tile", "Cast"});
}

/// Gives the tensor that `tensor` is a rearrangement of.
TensorId walk_back(const Graph& graph, TensorId tensor, std::vector<TensorId>& passed) {
  for (;;) {
    passed.push_back(tensor);
    const Node* source = graph.producer(tensor);
    if (source == nullptr || !only_rearranges(*source)) return tensor;
    tensor = source->inputs[0];
  }
}

bool is_graph_input(const Graph& graph, TensorId tensor) {
  return graph.tensor(tensor).kind == Tensor::Kind::input;
}

/// Keys that come straight from an input are a cache, as a cross-attention's are, where the network
/// makes the queries itself and does nothing else with those keys.
bool is_read_only_cache(const Graph& graph, const Pattern& attention, const CacheTrail& trail) {
  std::vector<TensorId> passed;
  if (is_graph_input(graph, walk_back(graph, attention.inputs[0], passed))) return false;
  return all_of(trail.tensors, [&](TensorId tensor) {
    return all_of(graph.tensor(tensor).consumers, [&](NodeId id) {
      return only_rearranges(graph.node(id)) || contains(attention.nodes, id);
    });
  });
}

void mark_outputs(Graph& graph, std::vector<TensorId> reached) {
  for (size_t next = 0; next < reached.size(); ++next) {
    const Tensor& tensor = graph.tensor(reached[next]);
    if (tensor.is_output && tensor.producer != kNoNode) graph.mark_state(reached[next]);
    for (const NodeId id : tensor.consumers) {
      if (only_rearranges(graph.node(id))) append_once(reached, graph.node(id).outputs[0]);
    }
  }
}

}  // namespace

CacheTrail trail_of(const Graph& graph, TensorId operand) {
  CacheTrail trail;
  TensorId start = walk_back(graph, operand, trail.tensors);
  const Node* source = graph.producer(start);
  const bool scatters = source != nullptr && source->is_any({"ScatterND", "ScatterElements"});
  if (source != nullptr && (scatters || source->is("TensorScatter") ||
                            (source->is("Concat") && source->inputs.size() == 2))) {
    std::vector<TensorId> passed;
    start = walk_back(graph, source->inputs[0], passed);
    if (!is_graph_input(graph, start)) return trail;
    const TensorId rows = source->inputs[scatters ? 2 : 1];
    walk_back(graph, rows, passed);
    append(trail.tensors, passed);
    trail.new_elements = graph.elements(rows);
  }
  if (is_graph_input(graph, start)) trail.input = start;
  return trail;
}

void mark_caches(Graph& graph) {
  for (const Node& node : graph.nodes()) {
    const std::optional<Pattern> attention = match_attention(graph, node);
    if (!attention) continue;
    for (const TensorId operand : {attention->inputs[1], attention->inputs[2]}) {
      const CacheTrail trail = trail_of(graph, operand);
      if (trail.input && trail.new_elements == 0 && !is_read_only_cache(graph, *attention, trail))
        continue;
      if (trail.input) graph.mark_state(*trail.input);
      mark_outputs(graph, trail.tensors);
    }
  }
}

}  // namespace npusim
