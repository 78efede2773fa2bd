#include "patterns/detector_heads.hpp"

#include <set>

#include "core/containers.hpp"
#include "graph/geometry.hpp"

namespace npusim {
namespace {

/// The expectation over a box's bins is written as a convolution of a softmax.
bool is_expectation(const Graph& graph, const Node& node) {
  const Node* source = graph.producer(node.inputs[0]);
  while (source != nullptr && source->is("Transpose")) source = graph.producer(source->inputs[0]);
  return node.is("Conv") && graph.shape(node.inputs[1])[0] == 1 && source != nullptr &&
         source->is("Softmax");
}

/// A small fixed matrix turns a box's centre and size into its corners, or its bins into a side.
bool converts_boxes(const Graph& graph, const Node& node) {
  constexpr int64_t most_sides = 4;
  constexpr int64_t most_elements = 64;
  const Contraction product = contraction_of(graph.signature(node));
  const auto is_small = [&](size_t input, int64_t own, int64_t other) {
    return graph.tensor(node.inputs[input]).is_constant() &&
           graph.elements(node.inputs[input]) <= most_elements && own <= most_sides &&
           other * product.batch > most_elements;
  };
  return is_small(1, product.n, product.m) || is_small(0, product.m, product.n);
}

bool belongs_to_the_network(const Graph& graph, const Node& node) {
  if (node.is(Family::convolution)) return !is_expectation(graph, node);
  if (node.is(Family::matrix_product)) return !converts_boxes(graph, node);
  return node.is(Family::pooling) || node.is(Family::recurrent) ||
         node.is_any({"GlobalAveragePool", "GlobalMaxPool", "ReduceMean"});
}

/// What lies between one output and the network.
struct Decoding {
  std::set<NodeId> sources;
  bool reshapes = false;
  bool separates = false;  ///< It splits or selects, as to part boxes from scores.
  bool reads_the_signal = false;
};

Decoding decoding_of(const Graph& graph, TensorId output) {
  constexpr int64_t most_sizes = 64;  // A decode may read the image's size or scale.
  Decoding decoding;

  std::set<NodeId> seen;
  for (std::vector<TensorId> open{output}; !open.empty();) {
    const TensorId tensor = open.back();
    const Node* node = graph.producer(tensor);
    open.pop_back();
    decoding.reads_the_signal =
        decoding.reads_the_signal || (node == nullptr && graph.elements(tensor) > most_sizes);
    if (node == nullptr || !seen.insert(graph.id_of(*node)).second) continue;
    if (belongs_to_the_network(graph, *node)) {
      decoding.sources.insert(graph.id_of(*node));
    } else {
      decoding.reshapes = decoding.reshapes || node->is_any({"Reshape", "Flatten"});
      decoding.separates =
          decoding.separates || node->is_any({"Split", "Slice"}) || node->is(Family::selection);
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

bool looks_like_a_detector(const Graph& graph) {
  const std::vector<NodeId> heads = detector_heads(graph);
  const auto is_picture = [&](TensorId id) {
    const Shape& shape = graph.shape(id);
    return shape.size() == 4 && std::min(shape[1], shape[3]) <= 4;
  };
  if (heads.empty() || !any_of(graph.inputs(), is_picture)) return false;
  bool has_parts = false;
  for (const GraphOutput& output : graph.outputs()) {
    const Decoding decoding = decoding_of(graph, output.tensor);
    if (decoding.reads_the_signal) return false;
    has_parts =
        has_parts || (decoding.reshapes && (decoding.separates || decoding.sources.size() > 1));
  }
  return has_parts;
}

}  // namespace npusim
