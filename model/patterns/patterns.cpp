#include "patterns/patterns.hpp"

#include <array>

#include "core/containers.hpp"
#include "patterns/matchers.hpp"

namespace npusim {
namespace {

/// Larger patterns first, as they may hold smaller ones.
constexpr std::array kMatchers{match_decode,    match_attention,  match_sampling, match_group_norm,
                               match_axis_norm, match_activation, match_rotary};

}  // namespace

std::string_view name_of(Pattern::Kind kind) {
  constexpr std::array<std::string_view, 9> names{"SiLU",
                                                  "GELU",
                                                  "layer norm",
                                                  "RMS norm",
                                                  "group norm",
                                                  "attention",
                                                  "decode",
                                                  "rotary embedding",
                                                  "deformable attention"};
  return names.at(static_cast<size_t>(kind));
}

std::optional<Pattern> pattern_made_of(const Graph& graph, const std::vector<NodeId>& nodes) {
  for (const auto match : kMatchers) {
    for (const NodeId id : nodes) {
      std::optional<Pattern> pattern = match(graph, graph.node(id));
      if (!pattern) continue;
      std::sort(pattern->nodes.begin(), pattern->nodes.end());
      if (pattern->nodes == nodes) return pattern;
    }
  }
  return std::nullopt;
}

Patterns::Patterns(const Graph& graph) : owners_(graph.nodes().size(), -1) {
  const auto is_free = [&](NodeId node) {
    return owners_[node] < 0 && !graph.node(node).is(Family::custom);
  };
  for (const auto match : kMatchers) {
    for (const Node& node : graph.nodes()) {
      if (!is_free(graph.id_of(node))) continue;
      std::optional<Pattern> pattern = match(graph, node);
      if (!pattern || !all_of(pattern->nodes, is_free)) continue;
      std::sort(pattern->nodes.begin(), pattern->nodes.end());
      for (const NodeId member : pattern->nodes) owners_[member] = count_of(patterns_);
      patterns_.push_back(std::move(*pattern));
    }
  }
}

std::optional<std::vector<NodeId>> island(const Graph& graph, TensorId input, TensorId output,
                                          const std::function<bool(const Node&)>& allowed) {
  constexpr size_t most_nodes = 24;
  std::vector<NodeId> nodes;
  for (std::vector<TensorId> open{output}; !open.empty();) {
    const TensorId tensor = open.back();
    open.pop_back();
    const Node* node = graph.producer(tensor);
    if (tensor == input || contains(nodes, graph.tensor(tensor).producer)) continue;
    if (node == nullptr || !allowed(*node) || nodes.size() == most_nodes) return std::nullopt;
    nodes.push_back(graph.id_of(*node));
    append(open, graph.variable_inputs(*node));
  }
  for (const NodeId id : nodes) {
    const Tensor& result = graph.tensor(graph.node(id).outputs[0]);
    const bool inner = !result.is_output &&
                       all_of(result.consumers, [&](NodeId user) { return contains(nodes, user); });
    if (!inner && graph.node(id).outputs[0] != output) return std::nullopt;
  }
  std::sort(nodes.begin(), nodes.end());
  return nodes;
}

std::optional<TensorId> only_variable(const Graph& graph, const Node& node) {
  const std::vector<TensorId> variables = graph.variable_inputs(node);
  if (variables.size() != 1) return std::nullopt;
  return variables[0];
}

bool is_scaling(const Graph& graph, const Node& node) {
  const auto is_number = [&](TensorId id) {
    return graph.tensor(id).is_constant() && graph.elements(id) == 1;
  };
  return (node.is("Mul") && any_of(node.inputs, is_number)) ||
         (node.is("Div") && is_number(node.inputs[1]));
}

void rewrite_where_chosen(Graph& graph, const std::function<Rewrite(const Node&)>& choose) {
  if (any_of(graph.nodes(), [&](const Node& node) { return choose(node) != nullptr; }))
    graph = rewritten(graph, choose, [](const Node&, const std::string&) {});
}

}  // namespace npusim
