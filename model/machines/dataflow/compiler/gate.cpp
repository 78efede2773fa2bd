#include "machines/dataflow/compiler/gate.hpp"

#include "core/containers.hpp"
#include "graph/geometry.hpp"

namespace npusim::dataflow {
namespace {

/// Marks the tensors that depend on no input.
std::vector<bool> fixed_tensors(const Graph& graph) {
  std::vector<bool> fixed =
      mapped(graph.tensors(), [](const Tensor& tensor) { return tensor.is_constant(); });
  for (const Node& node : graph.nodes()) {
    const bool from_constants = all_of(node.inputs, [&](TensorId id) -> bool { return fixed[id]; });
    for (const TensorId output : node.outputs) fixed[output] = from_constants;
  }
  return fixed;
}

bool gathers_or_scatters(const Node& node) {
  return node.is_any({"Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND"});
}

/// Marks the nodes that only rearrange or scale data, and that connect to a matrix product directly
/// or through other such nodes.
std::vector<bool> beside_a_product(const Graph& graph) {
  const auto passes_on = [&](const Node& node) {
    return rearranges(node) || node.is_any({"Split", "Slice"}) ||
           (gathers_or_scatters(node) && graph.tensor(node.inputs[1]).is_constant()) ||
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

bool flattens_channels_first(const Shape& map, const Shape& flat) {
  return map.size() == 4 && flat == Shape{map[0], map[1], map[2] * map[3]};
}

bool flattens_channels_last(const Shape& map, const Shape& flat) {
  return map.size() == 4 && flat == Shape{map[0], map[1] * map[2], map[3]};
}

bool is_known_reshape(const Graph& graph, const Node& node) {
  const Shape& from = graph.shape(node.inputs[0]);
  const Shape& to = graph.shape(node.outputs[0]);
  const Node* before = graph.producer(node.inputs[0]);
  const Node* after = graph.sole_consumer(node.outputs[0]);
  // Between a map and its tokens, the transpose may stand on either side of the reshape.
  const bool converts_tokens =
      (is_transpose(after) &&
       (flattens_channels_first(from, to) || flattens_channels_last(to, from))) ||
      (is_transpose(before) &&
       (flattens_channels_first(to, from) || flattens_channels_last(from, to)));
  const bool to_vector = to.size() == 2 && !from.empty() && to[0] == from[0];
  return without_ones(from) == without_ones(to) || to_vector || converts_tokens ||
         is_shuffle(graph, before) || is_shuffle(graph, after);
}

/// Whether a reshape leaves the stream as it is: it only joins or parts a map's rows, or it is of
/// an input, which the host sends in any shape.
bool keeps_the_stream(const Graph& graph, const Node& node) {
  if (!node.is(Family::reshape)) return false;
  const Shape& from = graph.shape(node.inputs[0]);
  const Shape& to = graph.shape(node.outputs[0]);
  const auto flattens = [](const Shape& map, const Shape& flat) {
    return flattens_channels_first(map, flat) || flattens_channels_last(map, flat);
  };
  return flattens(from, to) || flattens(to, from) || graph.producer(node.inputs[0]) == nullptr;
}

/// Whether a tensor is computed from a reduction, as a norm's statistics and a gate are.
bool is_a_statistic(const Graph& graph, TensorId tensor) {
  for (const Node* node = graph.producer(tensor); node != nullptr;) {
    if (node->is(Family::reduction) || node->is(Family::pooling)) return true;
    const std::vector<TensorId> operands = graph.variable_inputs(*node);
    if (node->is(Family::movement) && !node->is("Transpose")) break;
    if (operands.empty() || graph.shape(operands[0]) != graph.shape(operands.back())) break;
    node = graph.producer(operands[0]);
  }
  return false;
}

/// Whether a node is the Expand that PyTorch exports in a division by a norm.
bool spreads_a_norm(const Graph& graph, const Node& node) {
  const Node* reader = graph.sole_consumer(node.outputs[0]);
  return node.is("Expand") && reader != nullptr && reader->is("Div") &&
         reader->inputs[1] == node.outputs[0] && is_a_statistic(graph, node.inputs[0]);
}

/// The operands that an elementwise operator repeats to fill a result of rank 3.
std::vector<TensorId> broadcast_in_rank_3(const Graph& graph, const Node& node,
                                          const std::vector<bool>& fixed) {
  const Shape& result = graph.shape(node.outputs[0]);
  if (!node.is(Family::elementwise) || result.size() != 3 || graph.variable_inputs(node).size() < 2)
    return {};
  std::vector<TensorId> repeated;
  for (const TensorId id : node.inputs) {
    if (!fixed[id] && graph.elements(id) != product(result)) repeated.push_back(id);
  }
  return repeated;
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

bool takes_addresses_from_data(const Node& node, const std::vector<bool>& fixed) {
  // A OneHot only compares its indices with constants.
  if (!node.is(Family::indexed) || node.is("OneHot")) return false;
  if (node.is("TensorScatter")) return node.inputs.size() > 2 && !fixed[node.inputs[2]];
  return node.is_any({"GridSample", "RoiAlign"}) || !fixed[node.inputs[1]];
}

std::string refusal_of(const Graph& graph, const Node& node, const std::vector<bool>& fixed,
                       bool in_known_form) {
  if (node.is(Family::custom)) return "the chip runs no kernels of a user's";
  if (node.is(Family::selection)) return "the size of its result depends on the data";
  if (node.is(Family::experts)) return "the data choose its weights, and a layer's are fixed";
  if (node.is(Family::scan)) return "it carries a state from token to token, and no layer does";
  if (node.turn > 0) return "it is part of a Loop or a Scan, and a stream passes each layer once";
  if (fixed[node.outputs[0]]) return "";
  if (takes_addresses_from_data(node, fixed))
    return "it takes addresses from data, which a stream cannot follow";
  if (node.is("TopK")) return "it sorts by data, which a stream cannot follow";
  if (node.is("Expand") && !spreads_a_norm(graph, node))
    return "the parser has no layer that broadcasts on its own";
  if (!in_known_form && !all_of(broadcast_in_rank_3(graph, node, fixed),
                                [&](TensorId id) { return is_a_statistic(graph, id); }))
    return "it broadcasts implicitly between tensors of rank 3";
  return "";
}

std::string doubt_of(const Graph& graph, const Node& node, const std::vector<bool>& fixed,
                     bool in_known_form) {
  constexpr const char* unlisted = "no source lists it as accepted or as refused";
  if (fixed[node.outputs[0]]) return "";
  if (node.is("Expand")) return "an Expand was refused, but this is in a norm, and norms compile";
  if (node.is("Abs")) return "one source lists it as accepted, and the other as refused";
  if (node.is(Family::recurrent) || node.is(Family::spectral) || node.is("Col2Im") ||
      (node.is(Family::indexed) && !gathers_or_scatters(node)))
    return unlisted;
  if (in_known_form) return "";
  if (node.is(Family::reshape) && !is_known_reshape(graph, node))
    return "some reshapes away from a matrix product are refused, and no source says which";
  if (node.is("Transpose") && graph.shape(node.inputs[0]).size() > 4 && !is_shuffle(graph, &node))
    return "no source has a transpose of more than four axes away from a matrix product";
  if (!broadcast_in_rank_3(graph, node, fixed).empty())
    return "a broadcast in rank 3 was refused, but this is of a reduction, as in the norms that "
           "compile";
  return is_unknown_arithmetic(node) ? unlisted : "";
}

}  // namespace

Gate::Gate(const Graph& graph, const Patterns& patterns) {
  const std::vector<bool> beside = beside_a_product(graph);
  const std::vector<bool> fixed = fixed_tensors(graph);
  for (const Node& node : graph.nodes()) {
    const NodeId id = graph.id_of(node);
    const Pattern* pattern = patterns.containing(id);
    const bool in_known_form =
        beside[id] || (pattern != nullptr && pattern->kind != Pattern::Kind::decode &&
                       pattern->kind != Pattern::Kind::rotary);
    Ruling ruling;
    ruling.refusal = refusal_of(graph, node, fixed, in_known_form);
    if (ruling.refusal.empty()) ruling.doubt = doubt_of(graph, node, fixed, in_known_form);
    ruling.on_host = !ruling.refusal.empty() || any_of(node.inputs, [&](TensorId input) {
      return graph.producer(input) != nullptr && on_host(graph.tensor(input).producer);
    });
    ruling.is_view = (rearranges(node) || node.is("Cast")) &&
                     !graph.tensor(node.inputs[0]).is_constant() &&
                     (ruling.doubt.empty() || keeps_the_stream(graph, node));
    rulings_.push_back(std::move(ruling));
  }
}

}  // namespace npusim::dataflow
