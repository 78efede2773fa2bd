#include "graph/counts.hpp"

#include "base/containers.hpp"
#include "graph/geometry.hpp"

namespace npusim {

int64_t macs_of(const Graph& graph, const Node& node) {
  if (node.is(Family::matrix_product)) {
    return checked_mul(graph.elements(node.outputs[0]), contraction_of(graph.signature(node)).k);
  }
  if (!node.is(Family::convolution)) return 0;
  const Shape& weights = graph.shape(node.inputs[1]);
  const TensorId positions = node.is("Conv") ? node.outputs[0] : node.inputs[0];
  return checked_mul(graph.elements(positions), span_of(weights, 1, count_of(weights)));
}

int64_t macs_of(const Graph& graph) {
  int64_t total = 0;
  for (const Node& node : graph.nodes()) total = checked_add(total, macs_of(graph, node));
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
      total = checked_add(total, tensor.type.elements());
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

Precision precision_of(const Graph& graph, const Node& node, Precision fallback) {
  if (node.precision) return *node.precision;
  const bool multiplies = node.is(Family::convolution) || node.is(Family::matrix_product);
  if (multiplies && bits_of(graph.tensor(node.inputs[1]).type.data) == 4) return Precision::w4a8;
  const DataType data = graph.tensor(node.outputs[0]).type.data;
  if (bits_of(data) == 16) return is_float(data) ? Precision::fp16 : Precision::int16;
  if (data == DataType::i8 || data == DataType::u8) return Precision::int8;
  return fallback;
}

int64_t frames_of(const Graph& graph) {
  std::vector<TensorId> ends = graph.inputs();
  for (const GraphOutput& output : graph.outputs()) ends.push_back(output.tensor);
  if (!any_of(ends, [&](TensorId id) { return graph.shape(id).size() >= 3; })) return 1;
  const auto leading = [&](TensorId id) {
    return graph.shape(id).empty() ? 1 : graph.shape(id)[0];
  };
  const int64_t frames = leading(ends[0]);
  return all_of(ends, [&](TensorId id) { return leading(id) == frames; }) ? frames : 1;
}

}  // namespace npusim
