// Layer, RMS and group norms.
#include "core/containers.hpp"
#include "graph/geometry.hpp"
#include "patterns/matchers.hpp"

namespace npusim {
namespace {

using Kind = Pattern::Kind;

Pattern named_norm(const Graph& graph, const Node& node, Kind kind) {
  Pattern pattern;
  pattern.kind = kind;
  pattern.nodes = {graph.id_of(node)};
  pattern.inputs = {node.inputs[0]};
  pattern.outputs = {node.outputs[0]};
  // A scale or a bias that is computed at run time is an operand too.
  for (const TensorId input : graph.variable_inputs(node)) append_once(pattern.inputs, input);
  return pattern;
}

/// Takes in the scale and the bias that follow a norm.
void add_affine(const Graph& graph, Pattern& pattern) {
  for (const std::string_view type : {"Mul", "Add"}) {
    const Node* next = graph.sole_consumer(pattern.outputs[0]);
    if (next == nullptr || !next->is(type) || next->inputs[0] == next->inputs[1] ||
        !only_variable(graph, *next) ||
        graph.shape(next->outputs[0]) != graph.shape(pattern.outputs[0])) {
      return;
    }
    pattern.nodes.push_back(graph.id_of(*next));
    pattern.outputs = next->outputs;
  }
}

bool is_mean(const Node& node) { return node.is_any({"ReduceMean", "GlobalAveragePool"}); }

bool is_root(const Graph& graph, const Node& node) {
  return node.is("Sqrt") ||
         (node.is("Pow") && std::abs(graph.scalar(node.inputs[1]).value_or(0)) == 0.5);
}

/// Steps back over casts and additions of a constant.
const Node* source_of(const Graph& graph, TensorId tensor) {
  const Node* node = graph.producer(tensor);
  for (int step = 0; step < 4 && node != nullptr && node->is_any({"Add", "Cast"}); ++step) {
    const auto operand = only_variable(graph, *node);
    node = operand ? graph.producer(*operand) : nullptr;
  }
  return node;
}

/// The x of a node that computes x - mean(x).
std::optional<TensorId> centred_operand(const Graph& graph, const Node* node) {
  if (node == nullptr || !node->is("Sub")) return std::nullopt;
  const Node* mean = graph.producer(node->inputs[1]);
  if (mean == nullptr || !is_mean(*mean) || mean->inputs[0] != node->inputs[0]) return std::nullopt;
  return node->inputs[0];
}

std::optional<Pattern> spelled_norm(const Graph& graph, const Node& root) {
  const Node* variance = source_of(graph, root.inputs[0]);
  if (variance == nullptr || !is_mean(*variance)) return std::nullopt;
  const Node* square = graph.producer(variance->inputs[0]);
  if (square == nullptr) return std::nullopt;
  const bool squares = (square->is("Pow") && graph.scalar(square->inputs[1]) == 2.0) ||
                       (square->is("Mul") && square->inputs[0] == square->inputs[1]);
  if (!squares) return std::nullopt;
  const auto centred = centred_operand(graph, source_of(graph, square->inputs[0]));

  Pattern pattern;
  pattern.kind = centred ? Kind::layer_norm : Kind::rms_norm;
  pattern.inputs = {centred.value_or(square->inputs[0])};
  pattern.axes = reduced_axes(graph.signature(*variance));
  const auto allowed = [&](const Node& node) {
    return &node == &root || is_mean(node) ||
           node.is_any({"Add", "Sub", "Mul", "Div", "Pow", "Reciprocal", "Cast", "Neg"});
  };
  // Exporters apply the root in many orders, so follow its result until the nodes from the input to
  // there form an `island`.
  constexpr int most_steps = 6;
  TensorId output = root.outputs[0];
  for (int step = 0; step < most_steps && !graph.tensor(output).consumers.empty(); ++step) {
    output = graph.node(graph.tensor(output).consumers[0]).outputs[0];
    if (graph.shape(output) != graph.shape(pattern.inputs[0])) continue;
    if (const auto nodes = island(graph, pattern.inputs[0], output, allowed)) {
      pattern.nodes = *nodes;
      pattern.outputs = {output};
      add_affine(graph, pattern);
      return pattern;
    }
  }
  return std::nullopt;
}

/// Widens a norm over [batch, groups, ...] to the reshapes from and back to [batch, channels, ...].
bool add_regrouping(const Graph& graph, Pattern& pattern) {
  const Node* before = graph.producer(pattern.inputs[0]);
  const Node* after = graph.sole_consumer(pattern.outputs[0]);
  const Tensor& operand = graph.tensor(pattern.inputs[0]);
  if (before == nullptr || after == nullptr || !before->is("Reshape") || !after->is("Reshape") ||
      operand.is_output ||
      !all_of(operand.consumers, [&](NodeId user) { return contains(pattern.nodes, user); })) {
    return false;
  }
  const Shape& whole = graph.shape(before->inputs[0]);
  const Shape& grouped = graph.shape(pattern.inputs[0]);
  if (graph.shape(after->outputs[0]) != whole || whole.size() < 2 || grouped.size() < 3 ||
      whole[0] != grouped[0] || whole[1] % grouped[1] != 0) {
    return false;
  }
  pattern.kind = Kind::group_norm;
  pattern.groups = grouped[1];
  append(pattern.nodes, {graph.id_of(*before), graph.id_of(*after)});
  pattern.inputs[0] = before->inputs[0];
  pattern.outputs = after->outputs;
  add_affine(graph, pattern);
  return true;
}

}  // namespace

std::optional<Pattern> match_group_norm(const Graph& graph, const Node& norm) {
  if (norm.is_any({"GroupNormalization", "InstanceNormalization"})) {
    Pattern pattern = named_norm(graph, norm, Kind::group_norm);
    pattern.groups = norm.attributes.integer("num_groups", graph.shape(norm.inputs[0])[1]);
    if (norm.is("InstanceNormalization")) add_regrouping(graph, pattern);
    return pattern;
  }
  std::optional<Pattern> pattern = is_root(graph, norm) ? spelled_norm(graph, norm) : std::nullopt;
  if (!pattern || pattern->kind != Kind::layer_norm ||
      pattern->axes != sequence<int64_t>(2, count_of(graph.shape(pattern->inputs[0]))) ||
      !add_regrouping(graph, *pattern)) {
    return std::nullopt;
  }
  return pattern;
}

std::optional<Pattern> match_axis_norm(const Graph& graph, const Node& anchor) {
  if (is_root(graph, anchor)) return spelled_norm(graph, anchor);
  const bool centres = anchor.is_any({"LayerNormalization", "MeanVarianceNormalization"});
  if (!centres && !anchor.is_any({"RMSNormalization", "LpNormalization"})) return std::nullopt;
  Pattern pattern = named_norm(graph, anchor, centres ? Kind::layer_norm : Kind::rms_norm);
  pattern.axes = reduced_axes(graph.signature(anchor));
  return pattern;
}

}  // namespace npusim
