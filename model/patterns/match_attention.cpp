// A product of two variables, a softmax over its keys, and a product with the values.
#include "core/containers.hpp"
#include "graph/counts.hpp"
#include "graph/geometry.hpp"
#include "patterns/matchers.hpp"

namespace npusim {
namespace {

using Role = Contraction::Role;
constexpr int kMostSteps = 8;

bool is_variable_product(const Graph& graph, const Node& node) {
  return node.is(Family::matrix_product) && node.inputs.size() == 2 &&
         !graph.tensor(node.inputs[0]).is_constant() && !graph.tensor(node.inputs[1]).is_constant();
}

const Node* walk_to_product(const Graph& graph, TensorId scores, bool is_private, int steps_left,
                            std::vector<ScoreStep>& steps) {
  const Node* node = graph.producer(scores);
  if (node == nullptr || steps_left == 0 || (is_private && graph.sole_consumer(scores) == nullptr))
    return nullptr;
  if (is_variable_product(graph, *node)) return node;
  if (!node->is(Family::elementwise) && !node->is(Family::reshape)) return nullptr;
  for (const TensorId input : graph.variable_inputs(*node)) {
    if (graph.elements(input) != graph.elements(scores)) continue;
    const Node* product = walk_to_product(graph, input, is_private, steps_left - 1, steps);
    if (product == nullptr) continue;
    steps.push_back({node, input});
    return product;
  }
  return nullptr;
}

/// Takes in the operators before a softmax, and gives the product before them. Adds to `work` what
/// they do to each score, beside scaling it and applying a mask or a bias.
const Node* take_scores(const Graph& graph, TensorId scores, Pattern& pattern, Arithmetic& work) {
  std::vector<ScoreStep> steps;
  const Node* product = find_scores(graph, scores, true, steps);
  for (const ScoreStep& step : steps) {
    pattern.nodes.push_back(graph.id_of(*step.node));
    const int64_t masks_before = count_of(pattern.inputs);
    for (const TensorId other : step.node->inputs) {
      if (other != step.scores && (graph.elements(other) > 1 || !graph.tensor(other).is_constant()))
        pattern.inputs.push_back(other);
    }
    if (is_scaling(graph, *step.node) || step.node->is_any({"Cast", "Trilu"})) continue;
    Arithmetic own = arithmetic_of(graph, *step.node);
    own.simple = std::max<int64_t>(own.simple - (count_of(pattern.inputs) - masks_before), 0);
    work += own;
  }
  return product;
}

/// PyTorch guards fully masked rows with Where(IsNaN(weights), 0, weights).
const Node* nan_guard(const Graph& graph, TensorId weights, Pattern& pattern) {
  const Tensor& tensor = graph.tensor(weights);
  if (tensor.consumers.size() != 2 || tensor.is_output) return nullptr;
  const Node& test = graph.node(tensor.consumers[0]);
  const Node& select = graph.node(tensor.consumers[1]);
  if (!test.is("IsNaN") || graph.sole_consumer(test.outputs[0]) != &select || !select.is("Where") ||
      graph.variable_inputs(select).size() != 2) {
    return nullptr;
  }
  append(pattern.nodes, tensor.consumers);
  return &select;
}

/// Walks on from the softmax to the product that weighs the values. Updates `weights` on the way.
const Node* find_weighing(const Graph& graph, TensorId& weights, Pattern& pattern) {
  for (int step = 0; step < kMostSteps; ++step) {
    const Node* node = nan_guard(graph, weights, pattern);
    if (node == nullptr) {
      node = graph.sole_consumer(weights);
      if (node == nullptr) return nullptr;
      if (is_variable_product(graph, *node))
        return node->inputs[0] == node->inputs[1] ? nullptr : node;
      if (!node->is_any({"Transpose", "Cast"}) && !node->is(Family::reshape)) return nullptr;
      pattern.nodes.push_back(graph.id_of(*node));
    }
    weights = node->outputs[0];
  }
  return nullptr;
}

/// Takes in a scale on the query or the key, which folds into the scale of the scores.
TensorId before_scaling(const Graph& graph, TensorId operand, Pattern& pattern) {
  const Node* node = graph.producer(operand);
  if (node == nullptr || graph.sole_consumer(operand) == nullptr || !is_scaling(graph, *node) ||
      !only_variable(graph, *node)) {
    return operand;
  }
  append_once(pattern.nodes, graph.id_of(*node));
  return *only_variable(graph, *node);
}

}  // namespace

const Node* find_scores(const Graph& graph, TensorId scores, bool is_private,
                        std::vector<ScoreStep>& steps) {
  return walk_to_product(graph, scores, is_private, kMostSteps, steps);
}

std::optional<Pattern> match_attention(const Graph& graph, const Node& softmax) {
  if (!softmax.is("Softmax")) return std::nullopt;
  const Shape& scores_shape = graph.shape(softmax.inputs[0]);
  if (reduced_axes(graph.signature(softmax)) != Axes{count_of(scores_shape) - 1})
    return std::nullopt;

  Pattern pattern;
  pattern.kind = Pattern::Kind::attention;
  TensorId weights = softmax.outputs[0];
  Arithmetic work;
  const Node* scoring = take_scores(graph, softmax.inputs[0], pattern, work);
  const Node* weighing = scoring == nullptr ? nullptr : find_weighing(graph, weights, pattern);
  if (weighing == nullptr) return std::nullopt;

  const Contraction first = contraction_of(graph.signature(*scoring));
  const Contraction second = contraction_of(graph.signature(*weighing));
  const bool weights_left = weighing->inputs[0] == weights;
  const int64_t keys = scores_shape.back();
  if (first.n != keys || second.k != keys || second.batch != first.batch ||
      (weights_left ? second.m : second.n) != first.m) {
    return std::nullopt;
  }
  const auto query_role =
      std::find(second.result.rbegin(), second.result.rend(), weights_left ? Role::m : Role::n);
  pattern.attention = {first.batch,
                       first.m,
                       keys,
                       first.k,
                       weights_left ? second.n : second.m,
                       second.result.rend() - query_role - 1,
                       graph.id_of(softmax)};
  pattern.attention.caps = work.nonlinear;
  pattern.attention.score_steps = work.simple;
  pattern.attention.score_divisions = work.divisions;
  const TensorId query = before_scaling(graph, scoring->inputs[0], pattern);
  const TensorId key = before_scaling(graph, scoring->inputs[1], pattern);
  pattern.inputs.insert(pattern.inputs.begin(),
                        {query, key, weighing->inputs[weights_left ? 1 : 0]});
  append(pattern.nodes, {graph.id_of(*scoring), graph.id_of(softmax), graph.id_of(*weighing)});
  pattern.outputs = weighing->outputs;
  recognize_decoder(graph, *scoring, pattern);
  return pattern;
}

std::vector<int64_t> masked_macs_of(const Graph& graph) {
  std::vector<int64_t> masked(graph.nodes().size());
  for (const Node& node : graph.nodes()) {
    const std::optional<Pattern> pattern = match_attention(graph, node);
    if (!pattern) continue;
    const double hidden = pattern->attention.visibility.hidden_share();
    for (const NodeId id : pattern->nodes)
      masked[id] = std::llround(real(macs_of(graph, graph.node(id))) * hidden);
  }
  return masked;
}

}  // namespace npusim
