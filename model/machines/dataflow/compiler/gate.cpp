#include "machines/dataflow/compiler/gate.hpp"

#include "core/containers.hpp"
#include "graph/geometry.hpp"

namespace npusim::dataflow {
namespace {

bool takes_fixed_elements(const Graph& graph, const Node& node) {
  return node.is_any({"Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND"}) &&
         graph.tensor(node.inputs[1]).is_constant();
}

/// Marks the nodes that only rearrange or scale data, and that connect to a matrix product directly
/// or through other such nodes.
std::vector<bool> beside_a_product(const Graph& graph) {
  const auto passes_on = [&](const Node& node) {
    return node.is(Family::reshape) || node.is_any({"Transpose", "Split", "Slice"}) ||
           takes_fixed_elements(graph, node) ||
           (node.is_any({"Mul", "Div", "Add"}) && graph.variable_inputs(node).size() == 1);
  };
  std::vector<bool> marked(graph.nodes().size());
  std::vector<NodeId> open;
  for (const Node& node : graph.nodes()) {
    if (node.is(Family::matrix_product)) open.push_back(graph.id_of(node));
  }
  const auto visit = [&](NodeId id) {
    if (id == kNoNode || marked[id] || !passes_on(graph.node(id))) return;
    marked[id] = true;
    open.push_back(id);
  };
  while (!open.empty()) {
    const Node& node = graph.node(open.back());
    open.pop_back();
    for (const TensorId input : node.inputs) visit(graph.tensor(input).producer);
    for (const TensorId output : node.outputs) {
      for (const NodeId reader : graph.tensor(output).consumers) visit(reader);
    }
  }
  return marked;
}

Shape without_ones(Shape shape) {
  shape.erase(std::remove(shape.begin(), shape.end(), 1), shape.end());
  return shape;
}

bool is_transpose(const Node* node) { return node != nullptr && node->is("Transpose"); }

/// Reshape, Transpose and Reshape from one map to another: a channel or pixel shuffle.
bool is_shuffle(const Graph& graph, const Node* transpose) {
  if (!is_transpose(transpose)) return false;
  const Node* before = graph.producer(transpose->inputs[0]);
  const Node* after = graph.sole_consumer(transpose->outputs[0]);
  return before != nullptr && after != nullptr && before->is("Reshape") && after->is("Reshape") &&
         graph.shape(before->inputs[0]).size() == 4 && graph.shape(after->outputs[0]).size() == 4;
}

bool is_known_reshape(const Graph& graph, const Node& node) {
  const Shape& from = graph.shape(node.inputs[0]);
  const Shape& to = graph.shape(node.outputs[0]);
  const Node* before = graph.producer(node.inputs[0]);
  const Node* after = graph.sole_consumer(node.outputs[0]);
  const auto flattens = [](const Shape& map, const Shape& flat) {
    return map.size() == 4 && (flat == Shape{map[0], map[1], map[2] * map[3]});
  };
  const bool to_tokens = flattens(from, to) && is_transpose(after);
  const bool from_tokens = flattens(to, from) && is_transpose(before);
  const bool to_vector = to.size() == 2 && !from.empty() && to[0] == from[0];
  return without_ones(from) == without_ones(to) || to_vector || to_tokens || from_tokens ||
         is_shuffle(graph, before) || is_shuffle(graph, after);
}

bool broadcasts_in_rank_3(const Graph& graph, const Node& node) {
  const Shape& result = graph.shape(node.outputs[0]);
  const std::vector<TensorId> operands = graph.variable_inputs(node);
  return result.size() == 3 && operands.size() > 1 &&
         any_of(operands, [&](TensorId id) { return graph.elements(id) != product(result); });
}

bool is_unknown_arithmetic(const Node& node) {
  return node.is_any({"And",        "Or",         "Xor",          "Not",
                      "BitwiseAnd", "BitwiseOr",  "BitwiseXor",   "BitwiseNot",
                      "BitShift",   "Mod",        "Where",        "IsNaN",
                      "IsInf",      "Trilu",      "Floor",        "Ceil",
                      "Round",      "Sin",        "Cos",          "Tan",
                      "Asin",       "Acos",       "Atan",         "Sinh",
                      "Cosh",       "Asinh",      "Acosh",        "Atanh",
                      "CumSum",     "ReduceProd", "ReduceLogSum", "ReduceLogSumExp",
                      "ArgMin",     "Hardmax"});
}

std::string refusal_of(const Graph& graph, const Node& node, bool in_known_form) {
  if (node.is(Family::custom)) return "the chip runs no kernels of a user's";
  if (node.is(Family::selection)) return "the size of its result depends on the data";
  if (node.is(Family::experts)) return "the data choose its weights, and a layer's are fixed";
  if (node.turn > 0) return "it is part of a Loop or a Scan, and a stream passes each layer once";
  if (node.is(Family::recurrent) || node.is(Family::spectral) || node.is("Col2Im"))
    return "it is not among the operators that are known to compile";
  if (node.is(Family::indexed) && !takes_fixed_elements(graph, node))
    return "it takes addresses from data, which a stream cannot follow";
  if (node.is("TopK")) return "it sorts by data, which a stream cannot follow";
  if (node.is("Expand")) return "the parser has no layer that broadcasts on its own";
  if (in_known_form) return "";
  if (node.is(Family::reshape) && !is_known_reshape(graph, node))
    return "it reshapes a stream as a view, away from any matrix product";
  if (node.is("Transpose") && graph.shape(node.inputs[0]).size() > 4 && !is_shuffle(graph, &node))
    return "it transposes more than four axes, away from any matrix product";
  if (node.is(Family::elementwise) && broadcasts_in_rank_3(graph, node))
    return "it broadcasts implicitly between tensors of rank 3";
  if (is_unknown_arithmetic(node)) return "it is not among the operators that are known to compile";
  return "";
}

}  // namespace

Gate::Gate(const Graph& graph, const Patterns& patterns) {
  const std::vector<bool> beside = beside_a_product(graph);
  for (const Node& node : graph.nodes()) {
    const NodeId id = graph.id_of(node);
    const Pattern* pattern = patterns.containing(id);
    const bool in_pattern = pattern != nullptr && pattern->kind != Pattern::Kind::decode &&
                            pattern->kind != Pattern::Kind::rotary;
    refusals_.push_back(refusal_of(graph, node, in_pattern || beside[id]));
    on_host_.push_back(!refusals_.back().empty() || any_of(node.inputs, [&](TensorId input) {
      return graph.producer(input) != nullptr && on_host_[graph.tensor(input).producer];
    }));
  }
}

bool is_view(const Graph& graph, const Node& node) {
  return (node.is(Family::reshape) || node.is_any({"Transpose", "Cast"})) &&
         !graph.tensor(node.inputs[0]).is_constant();
}

}  // namespace npusim::dataflow
