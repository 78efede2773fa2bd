#include "graph/storage.hpp"

#include "graph/counts.hpp"
#include "graph/geometry.hpp"
#include "graph/state.hpp"

namespace npusim {
namespace {

/// A table that is looked up is stored like the weights of a product, row by row.
Bytes size_of_constant(const Graph& graph, const Node& node, TensorId constant,
                       Precision precision) {
  const int64_t count = graph.elements(constant);
  if (node.is("Gather") && constant == node.inputs[0] && graph.shape(constant).size() == 2)
    return stored_size(node, precision, count, graph.shape(constant)[1]);
  if (!multiplies(node) || graph.shape(constant).size() < 2)
    return Bytes(count) * activation_bytes(precision);
  const int64_t k = macs_of(graph, node) / graph.elements(node.outputs[0]);
  return stored_size(node, precision, count, std::max<int64_t>(k, 1));
}

double share_that_is_read(const Graph& graph, const Node& node) {
  if (node.is(Family::experts))
    return ratio(routing_of(graph.signature(node)).experts, graph.shape(node.inputs[1])[0]);
  if (!node.is("Gather")) return 1;
  return std::min(ratio(graph.elements(node.outputs[0]), graph.elements(node.inputs[0])), 1.0);
}

}  // namespace

int64_t stored_bits_of(const Node& node, Precision precision) {
  const int64_t implied = weight_bits(precision);
  return node.stored_bits > 0 ? std::min(node.stored_bits, implied) : implied;
}

int64_t scales_of(const Node& node, Precision precision, int64_t k) {
  if (stored_bits_of(node, precision) > 8) return 0;
  const int64_t size = node.group_size.value_or(is_float(precision) ? kUsualGroupSize : 0);
  if (size > 0) return ceil_div(k, size);
  return is_float(precision) ? 1 : 0;
}

Bytes stored_size(const Node& node, Precision precision, int64_t count, int64_t k) {
  return Bytes(ceil_div(count * stored_bits_of(node, precision), 8) +
               ceil_div(count, k) * scales_of(node, precision, k) * kScaleBytes);
}

Storage storage_of(const Graph& graph, Precision fallback) {
  Storage storage;
  for (TensorId id = 0; id < count_of(graph.tensors()); ++id) {
    const Tensor& tensor = graph.tensor(id);
    if (tensor.consumers.empty() || tensor.kind == Tensor::Kind::computed) continue;
    const Node& reader = graph.node(tensor.consumers.back());
    const Precision precision = precision_of(graph, reader, fallback);
    if (tensor.is_state)
      storage.state +=
          Bytes(tensor.type.elements()) * private_bytes(tensor, precision) * reader.block.times;
    if (!tensor.is_constant()) continue;
    const Bytes size = size_of_constant(graph, reader, id, precision) * reader.block.times;
    storage.weights += size;
    storage.weights_read += Bytes(saturate(size.real() * share_that_is_read(graph, reader)));
  }
  return storage;
}

}  // namespace npusim
