#include "graph/counts.hpp"

#include "core/containers.hpp"
#include "graph/geometry.hpp"

namespace npusim {
namespace {

/// Whether an axis of this size can be a batch: no window, attention or loop works across it.
bool keeps_apart(const Graph& graph, int64_t frames, bool only_axis_of_its_size) {
  int64_t turns = 0;
  for (const Node& node : graph.nodes()) turns = std::max(turns, node.turn);
  if (turns == frames && only_axis_of_its_size) return false;
  return all_of(graph.nodes(), [&](const Node& node) {
    if (node.is(Family::convolution)) return graph.shape(node.inputs[0])[0] % frames == 0;
    if (node.is(Family::recurrent)) return recurrence_of(graph.signature(node)).batch % frames == 0;
    if (node.is("ReverseSequence")) return graph.elements(node.inputs[1]) % frames == 0;
    if (!node.is("Softmax")) return true;
    const Shape& scores = graph.shape(node.inputs[0]);
    const bool attends_across = scores.size() > 2 && scores.back() == frames &&
                                scores[scores.size() - 2] == frames && scores[0] != frames;
    return !(attends_across && only_axis_of_its_size);
  });
}

/// Whether a tensor ends up as boxes or indices into a map that is computed at run time. Tokens
/// that look up rows of a table do not.
bool addresses_a_map(const Graph& graph, TensorId start) {
  constexpr size_t most_followed = 64;
  std::vector<TensorId> reached{start};
  for (size_t next = 0; next < std::min(reached.size(), most_followed); ++next) {
    for (const NodeId id : graph.tensor(reached[next]).consumers) {
      const Node& node = graph.node(id);
      if (node.is(Family::indexed) && !node.is("ReverseSequence")) {
        const Tensor& data = graph.tensor(node.inputs[0]);
        const bool is_map =
            !data.is_constant() && (data.type.rank() > 2 || graph.shape(reached[next]).size() < 2);
        if (is_map && node.inputs[0] != reached[next]) return true;
      } else if (node.is(Family::elementwise) || node.is(Family::reshape) ||
                 node.is(Family::movement)) {
        for (const TensorId output : node.outputs) append_once(reached, output);
      }
    }
  }
  return false;
}

/// Where some inputs are boxes or indices, the outputs' first axis may count boxes, so the batch
/// comes from the image inputs. Gives nothing for a graph without such inputs.
std::optional<Batching> batching_beside_boxes(const Graph& graph) {
  std::vector<int64_t> sizes;
  bool has_boxes = false;
  for (const TensorId input : graph.inputs()) {
    const Shape& shape = graph.shape(input);
    if (graph.inputs().size() > 1 && shape.size() < 4 && addresses_a_map(graph, input)) {
      has_boxes = true;
    } else if (shape.size() >= 3) {
      append_once(sizes, shape[0]);
    }
  }
  if (!has_boxes) return std::nullopt;
  const bool are_images =
      any_of(graph.nodes(), [](const Node& node) { return node.is("RoiAlign"); });
  const auto has_that_size = [&](const GraphOutput& output) {
    return !graph.shape(output.tensor).empty() && graph.shape(output.tensor)[0] == sizes[0];
  };
  return sizes.size() == 1 && (are_images || all_of(graph.outputs(), has_that_size))
             ? Batching{sizes[0], 0}
             : Batching{};
}

bool mixes_first_axis(const Graph& graph, const Node& node) {
  if (node.is(Family::softmax) || node.is(Family::reduction) ||
      node.is_any({"LayerNormalization", "RMSNormalization"}))
    return contains(reduced_axes(graph.signature(node)), 0);
  if (node.is("Transpose")) return permutation_of(graph.signature(node))[0] != 0;
  if (node.is(Family::matrix_product)) {
    const Contraction product = contraction_of(graph.signature(node));
    const auto keeps = [](const Contraction::Roles& roles, Contraction::Role role) {
      return !roles.empty() && roles[0] == role;
    };
    using Role = Contraction::Role;
    return !(keeps(product.left, Role::batch) ||
             (keeps(product.left, Role::m) && graph.tensor(node.inputs[1]).is_constant()));
  }
  return node.is(Family::indexed) || node.is(Family::recurrent) || node.is(Family::selection) ||
         node.is(Family::custom) || node.is(Family::experts) || node.is(Family::scan);
}

}  // namespace

int64_t independent_samples(const Graph& graph, const Node& node) {
  const Shape& result = graph.shape(node.outputs[0]);
  if (result.size() < 2 || result[0] == 1) return 1;
  const auto has_samples = [&](TensorId id) {
    const Shape& shape = graph.shape(id);
    return shape.size() >= 2 && shape[0] == result[0] &&
           (!node.is(Family::elementwise) || shape.size() == result.size());
  };
  return all_of(graph.variable_inputs(node), has_samples) && !mixes_first_axis(graph, node)
             ? result[0]
             : 1;
}

int64_t macs_of(const Graph& graph, const Node& node) {
  if (node.is(Family::matrix_product)) {
    return checked_mul(graph.elements(node.outputs[0]), contraction_of(graph.signature(node)).k);
  }
  if (node.is(Family::experts))
    return checked_mul(graph.elements(node.outputs[0]), graph.shape(node.inputs[1])[1]);
  if (node.is(Family::recurrent)) {
    const Recurrence sizes = recurrence_of(graph.signature(node));
    return checked_mul(sizes.steps * sizes.batch,
                       graph.elements(node.inputs[1]) + graph.elements(node.inputs[2]));
  }
  if (node.is(Family::scan)) {
    const Scan scan = scan_of(graph.signature(node));
    return product(Shape{scan.state_elements(), scan.tokens, scan.reads() + 1});
  }
  if (node.is(Family::custom)) return saturate(std::round(graph.kernel_cost(node).total.macs));
  if (!node.is(Family::convolution)) return 0;
  const Shape& weights = graph.shape(node.inputs[1]);
  const TensorId positions = node.is("Conv") ? node.outputs[0] : node.inputs[0];
  return checked_mul(graph.elements(positions), span_of(weights, 1, count_of(weights)));
}

int64_t macs_of(const Graph& graph) {
  int64_t total = 0;
  for (const Node& node : graph.nodes())
    total = checked_add(total, checked_mul(macs_of(graph, node), node.block.times));
  return total;
}

int64_t parameters_of(const Graph& graph, const Node& node) {
  int64_t total = 0;
  for (const TensorId input : node.inputs) {
    if (graph.tensor(input).is_constant()) total += graph.elements(input);
  }
  return total;
}

int64_t parameters_of(const Graph& graph) {
  int64_t total = 0;
  std::vector<bool> counted(graph.tensors().size());
  for (const Node& node : graph.nodes()) {
    for (const TensorId input : node.inputs) {
      const Tensor& tensor = graph.tensor(input);
      if (!tensor.is_constant() || counted[input]) continue;
      total = checked_add(total, checked_mul(tensor.type.elements(), node.block.sets()));
      // Literals count at each use, as some files share them and others repeat them.
      counted[input] = !tensor.has_values();
    }
  }
  return total;
}

Arithmetic arithmetic_of(const Graph& graph, const Node& node) {
  if (node.is("Div") && graph.tensor(node.inputs[1]).is_constant()) return {1, 0, 0};
  if (node.is("Pow")) {
    const double exponent = graph.scalar(node.inputs[1]).value_or(0);
    if (exponent == 1 || exponent == 2) return {1, 0, 0};
    if (exponent == 3 || exponent == 4) return {2, 0, 0};
    if (std::abs(exponent) == 0.5) return {0, 1, 0};
  }
  if (node.is_any({"Min", "Max", "Sum", "Mean"})) {
    return {std::max<int64_t>(count_of(node.inputs) - 1, 1), 0, 0};
  }
  return node.op->arithmetic;
}

bool is_pointwise_kernel(const Graph& graph, const Node& node) {
  if (!node.is(Family::custom) || node.outputs.size() > 1) return false;
  const Shape& shape = graph.shape(node.outputs[0]);
  const KernelCost cost = graph.kernel_cost(node);
  return graph.shape(node.inputs[0]) == shape && cost.window_rows * cost.window_cols == 1 &&
         cost.total.macs + cost.total.neighbours + cost.total.addresses == 0 &&
         all_of(node.inputs, [&](TensorId id) { return broadcasts_to(graph.shape(id), shape); });
}

bool multiplies(const Operator& op) {
  return op.family == Family::convolution || op.family == Family::matrix_product ||
         op.family == Family::experts || op.family == Family::recurrent;
}

namespace {

Precision stated_precision_of(const Graph& graph, const Node& node, Precision fallback) {
  if (node.precision) return *node.precision;
  const DataType data = graph.tensor(node.outputs[0]).type.data;
  if (multiplies(node)) {
    const Tensor& weights = graph.tensor(node.inputs[1]);
    const bool is_half = is_float(data) && bits_of(data) == 16;
    if (bits_of(weights.type.data) <= 4) return is_half ? Precision::w4a16 : Precision::w4a8;
    if (bits_of(weights.type.data) == 8 && weights.is_constant() && is_half)
      return Precision::w8a16;
  }
  if (bits_of(data) == 16) return is_float(data) ? Precision::fp16 : Precision::int16;
  if (data == DataType::i8 || data == DataType::u8) return Precision::int8;
  return fallback;
}

}  // namespace

Precision precision_of(const Graph& graph, const Node& node, Precision fallback) {
  const Precision stated = stated_precision_of(graph, node, fallback);
  // Eight bits would round away what one token adds to the state.
  return node.is(Family::scan) && activation_bytes(stated) == 1 ? Precision::int16 : stated;
}

bool divides_an_input(const Graph& graph, int64_t frames, int64_t axis) {
  return any_of(graph.inputs(), [&](TensorId id) {
    return axis < graph.tensor(id).type.rank() && graph.shape(id)[axis] % frames == 0;
  });
}

Batching batching_of(const Graph& graph) {
  if (const auto frames = graph.stated_frames())
    return {*frames, *frames == 1 || divides_an_input(graph, *frames, 0) ? 0 : 1};
  if (const auto batching = batching_beside_boxes(graph)) return *batching;
  for (const int64_t axis : {0, 1}) {
    const auto size = [&](TensorId id) {
      return axis < graph.tensor(id).type.rank() ? graph.shape(id)[axis] : 1;
    };
    if (graph.outputs().empty()) break;
    const int64_t frames = size(graph.outputs()[0].tensor);
    std::vector<TensorId> ends = mapped(graph.outputs(), [](const auto& o) { return o.tensor; });
    if (!all_of(ends, [&](TensorId id) { return size(id) == frames; })) break;
    // Other inputs, such as a time step or a table, may serve all frames.
    for (const TensorId input : graph.inputs()) {
      if (size(input) == frames) ends.push_back(input);
    }
    if (ends.size() == graph.outputs().size()) break;
    if (!any_of(ends, [&](TensorId id) { return graph.shape(id).size() >= 3; })) break;
    const Shape& shape = graph.shape(ends.back());
    const bool unique = std::count(shape.begin(), shape.end(), frames) == 1;
    if (frames == 1 || keeps_apart(graph, frames, unique)) return {frames, axis};
  }
  return {};
}

}  // namespace npusim
