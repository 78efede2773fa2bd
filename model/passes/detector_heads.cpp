#include "passes/detector_heads.hpp"

#include <set>

#include "core/containers.hpp"

namespace npusim {
namespace {

/// The expectation over a box's bins is written as a convolution of a softmax.
bool is_expectation(const Graph& graph, const Node& node) {
  const Node* source = graph.producer(node.inputs[0]);
  while (source != nullptr && source->is("Transpose")) source = graph.producer(source->inputs[0]);
  return node.is("Conv") && graph.shape(node.inputs[1])[0] == 1 && source != nullptr &&
         source->is("Softmax");
}

bool belongs_to_the_network(const Graph& graph, const Node& node) {
  if (node.is(Family::convolution)) return !is_expectation(graph, node);
  return node.is(Family::matrix_product) || node.is(Family::pooling) ||
         node.is_any({"GlobalAveragePool", "GlobalMaxPool", "ReduceMean"});
}

/// What lies between one output and the network.
struct Decoding {
  std::set<NodeId> sources;
  bool reshapes = false;
};

Decoding decoding_of(const Graph& graph, TensorId output) {
  Decoding decoding;
  std::set<NodeId> seen;
  for (std::vector<TensorId> open{output}; !open.empty();) {
    const Node* node = graph.producer(open.back());
    open.pop_back();
    if (node == nullptr || !seen.insert(graph.id_of(*node)).second) continue;
    if (belongs_to_the_network(graph, *node)) {
      decoding.sources.insert(graph.id_of(*node));
    } else {
      decoding.reshapes = decoding.reshapes || node->is_any({"Reshape", "Flatten"});
      append(open, graph.variable_inputs(*node));
    }
  }
  return decoding;
}

}  // namespace

std::vector<NodeId> detector_heads(const Graph& graph) {
  const auto is_map = [&](TensorId id) {
    const Shape& shape = graph.shape(id);
    return shape.size() == 4 && shape[2] * shape[3] > 1;
  };
  std::set<NodeId> heads;
  bool decodes = false;
  for (const GraphOutput& output : graph.outputs()) {
    if (graph.producer(output.tensor) == nullptr) continue;
    const Decoding decoding = decoding_of(graph, output.tensor);
    if (!decoding.reshapes || is_map(output.tensor)) {
      heads.insert(graph.tensor(output.tensor).producer);
      continue;
    }
    const auto is_head = [&](NodeId id) { return graph.node(id).is("Conv"); };
    if (!all_of(decoding.sources, is_head)) return {};
    decodes = decodes || any_of(decoding.sources,
                                [&](NodeId id) { return is_map(graph.node(id).outputs[0]); });
    heads.insert(decoding.sources.begin(), decoding.sources.end());
  }
  return decodes ? std::vector<NodeId>(heads.begin(), heads.end()) : std::vector<NodeId>{};
}

}  // namespace npusim
