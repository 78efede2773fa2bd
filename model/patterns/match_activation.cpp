// SiLU and GELU: an operand times a gate that is a function of the same operand.
#include "core/containers.hpp"
#include "patterns/matchers.hpp"

namespace npusim {
namespace {

/// The multiplication of two variables that the anchor's result leads to.
const Node* gating_product(const Graph& graph, const Node& anchor, TensorId& gate) {
  constexpr int most_steps = 4;
  gate = anchor.outputs[0];
  for (int step = 0; step < most_steps; ++step) {
    const Node* next = graph.sole_consumer(gate);
    if (next == nullptr || !next->is(Family::elementwise)) return nullptr;
    if (!only_variable(graph, *next)) return next->is("Mul") ? next : nullptr;
    gate = next->outputs[0];
  }
  return nullptr;
}

Pattern activation(Pattern::Kind kind, std::vector<NodeId> nodes, TensorId input, TensorId output) {
  Pattern pattern;
  pattern.kind = kind;
  pattern.nodes = std::move(nodes);
  pattern.inputs = {input};
  pattern.outputs = {output};
  return pattern;
}

}  // namespace

std::optional<Pattern> match_activation(const Graph& graph, const Node& anchor) {
  if (anchor.is_any({"Gelu", "Swish"})) {
    return activation(anchor.is("Gelu") ? Pattern::Kind::gelu : Pattern::Kind::silu,
                      {graph.id_of(anchor)}, anchor.inputs[0], anchor.outputs[0]);
  }
  if (!anchor.is_any({"Sigmoid", "Erf", "Tanh"})) return std::nullopt;
  TensorId gate = 0;
  const Node* product = gating_product(graph, anchor, gate);
  if (product == nullptr) return std::nullopt;

  const auto allowed = [&](const Node& node) {
    const auto is_fine = [&](TensorId id) {
      return !graph.tensor(id).is_constant() || graph.elements(id) == 1;
    };
    return &node == &anchor ||
           (node.is_any({"Mul", "Div", "Add", "Pow"}) && all_of(node.inputs, is_fine));
  };
  TensorId input = product->inputs[product->inputs[0] == gate ? 1 : 0];
  TensorId output = product->outputs[0];
  auto nodes = island(graph, input, output, allowed);
  // GELU's factor of one half may stand before the product or after it.
  const Node* before = graph.producer(input);
  const Node* after = graph.sole_consumer(output);
  if (!nodes && before != nullptr && is_scaling(graph, *before) && only_variable(graph, *before)) {
    input = *only_variable(graph, *before);
    nodes = island(graph, input, output, allowed);
  } else if (nodes && !anchor.is("Sigmoid") && after != nullptr && is_scaling(graph, *after)) {
    nodes->push_back(graph.id_of(*after));
    output = after->outputs[0];
  }
  if (!nodes || graph.shape(input) != graph.shape(output)) return std::nullopt;
  const bool plain = nodes->size() == 2;
  if (plain && !anchor.is("Sigmoid")) return std::nullopt;
  return activation(plain ? Pattern::Kind::silu : Pattern::Kind::gelu, *nodes, input, output);
}

}  // namespace npusim
