#include "formats/builder/input_roles.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "graph/storage.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// What a tensor's place among an operator's operands says of it, from the weakest sign of weights.
enum class Use {
  data,
  scale_or_bias,  ///< Broadcast onto a larger operand.
  matrix,         ///< A right-hand matrix or a table, which data could be too.
  weights,
};

bool is_input_vector(const Graph& graph, TensorId id) {
  return graph.tensor(id).kind == Tensor::Kind::input && graph.tensor(id).type.rank() == 1;
}

/// Whether a tensor is the activation of another layer's result. Attention's weights are not.
bool follows_an_activation(const Graph& graph, TensorId id) {
  constexpr int longest_activation = 8;
  bool is_activated = false;
  for (int step = 0; step < longest_activation; ++step) {
    const Node* node = graph.producer(id);
    if (node == nullptr || !node->is(Family::elementwise))
      return node != nullptr && multiplies(*node) && is_activated;
    is_activated = is_activated || (node->inputs.size() == 1 && !node->is("Cast"));
    id = node->inputs[graph.tensor(node->inputs[0]).is_constant() ? node->inputs.size() - 1 : 0];
    // A gate multiplies by a curve of the same result.
    is_activated = is_activated || (node->is("Mul") && graph.variable_inputs(*node).size() > 1);
  }
  return false;
}

Use use_in_product(const Graph& graph, const Node& node, size_t operand) {
  const int64_t rank = graph.tensor(node.inputs[operand]).type.rank();
  if (operand == 2) return rank < 2 ? Use::weights : Use::data;
  if (operand == 0 || rank != 2) return Use::data;
  const Node* next = graph.sole_consumer(node.outputs[0]);
  const bool has_bias =
      any_of(next != nullptr && next->is("Add") ? next->inputs : node.inputs,
             [&](TensorId id) { return id != node.inputs[0] && is_input_vector(graph, id); });
  return has_bias || node.attributes.flag("transB") || follows_an_activation(graph, node.inputs[0])
             ? Use::weights
             : Use::matrix;
}

Use use_as_operand(const Graph& graph, const Node& node, size_t operand) {
  const TensorType& type = graph.tensor(node.inputs[operand]).type;
  if (node.is(Family::matrix_product)) return use_in_product(graph, node, operand);
  if (node.is(Family::convolution) || node.is(Family::normalization) || node.is("PRelu"))
    return operand > 0 ? Use::weights : Use::data;
  if (node.is(Family::recurrent)) {
    // Beside the two matrices, only biases and peepholes have two dimensions.
    return operand == 1 || operand == 2 || type.rank() == 2 ? Use::weights : Use::data;
  }
  if (node.is("Gather") && operand == 0 && type.rank() == 2 && is_float(type.data))
    return Use::matrix;
  const bool is_one_row = contains(type.shape, type.elements()) || type.elements() == 1;
  const bool broadcasts = type.rank() < graph.tensor(node.outputs[0]).type.rank();
  return node.is_any({"Add", "Sub", "Mul", "Div"}) && is_float(type.data) && is_one_row &&
                 broadcasts
             ? Use::scale_or_bias
             : Use::data;
}

/// The weakest use of an input, seen through the nodes that only rearrange or convert it.
Use use_of(const Graph& graph, TensorId input) {
  constexpr size_t most_followed = 256;
  Use use = Use::weights;
  std::vector<TensorId> reached{input};
  for (size_t next = 0; next < reached.size() && use != Use::data; ++next) {
    const Tensor& tensor = graph.tensor(reached[next]);
    if (tensor.is_output || tensor.is_state || reached.size() > most_followed) return Use::data;
    for (const NodeId id : tensor.consumers) {
      const Node& node = graph.node(id);
      if (only_moves(node) || node.is("Cast")) {
        for (const TensorId output : node.outputs) append_once(reached, output);
        continue;
      }
      for (size_t operand = 0; operand < node.inputs.size(); ++operand) {
        if (node.inputs[operand] == reached[next])
          use = std::min(use, use_as_operand(graph, node, operand));
      }
    }
  }
  return use;
}

std::string listed(const std::vector<std::string>& names) {
  constexpr size_t most_listed = 3;
  const auto shown = mapped(sequence<size_t>(0, std::min(names.size(), most_listed)),
                            [&](size_t i) { return quote(names[i]); });
  return join(shown, ", ") + (names.size() > most_listed
                                  ? fmt::format(" and {} more", names.size() - most_listed)
                                  : "");
}

}  // namespace

std::set<std::string> weights_among_inputs(const Graph& graph) {
  const auto stores_weights = [&](const Node& node) {
    // A constant on the left may be a recurrent cell's first state.
    return multiplies(node) && graph.tensor(node.inputs[1]).is_constant();
  };
  if (graph.inputs().size() < 2 || any_of(graph.nodes(), stores_weights)) return {};
  const auto uses = mapped(graph.inputs(), [&](TensorId id) { return use_of(graph, id); });
  if (!contains(uses, Use::weights) || !contains(uses, Use::data)) return {};
  std::set<std::string> names;
  for (size_t i = 0; i < uses.size(); ++i) {
    if (uses[i] != Use::data) names.insert(graph.tensor(graph.inputs()[i]).name);
  }
  return names;
}

void note_weights(Workload& workload, const ReadOptions& options) {
  const Graph& graph = workload.graph;
  const std::set<std::string>& found = options.found_weights;
  if (!found.empty())
    workload.notices.push_back(
        {"weights-as-inputs",
         fmt::format("the file stores no weights, so these inputs are taken for them: {}",
                     listed({found.begin(), found.end()})),
         "", "--weights GLOB adds others, and --weights none keeps all as inputs"});
  if (graph.inputs().size() < 2) return;
  std::vector<std::string> doubtful;
  for (const TensorId id : graph.inputs()) {
    const Tensor& input = graph.tensor(id);
    // Where weights were left out, a learned token or position looks like any second input.
    const bool may_be_learned =
        !found.empty() && id != graph.inputs()[0] && is_float(input.type.data) && !input.is_state;
    if (may_be_learned || use_of(graph, id) >= Use::matrix) doubtful.push_back(input.name);
  }
  if (!doubtful.empty())
    workload.notices.push_back(
        Diagnostic{"inputs-may-be-weights",
                   fmt::format("these inputs are sent with every frame, but may be weights: {}",
                               listed(doubtful)),
                   "", "say which are with --weights GLOB, or give --weights none"}
            .as_warning());
}

void settle_frames(Workload& workload, const ReadOptions& options) {
  Graph& graph = workload.graph;
  if (options.frames) graph.state_frames(*options.frames);
  const auto [frames, axis] = batching_of(graph);
  if (frames == 1) return;
  if (!graph.stated_frames() && !options.batch && !workload.independent)
    workload.notices.push_back({"frames-assumed",
                                fmt::format("the {} axis is taken for a batch of {} frames",
                                            axis == 0 ? "first" : "second", with_commas(frames)),
                                "", "if it counts something else, give --frames 1"});
  if (graph.stated_frames() && !divides_an_input(graph, frames, axis))
    fail_at(options.frames ? "--frames" : "frames",
            "no input's first or second axis can be shared among {} frames", frames);
}

}  // namespace npusim
