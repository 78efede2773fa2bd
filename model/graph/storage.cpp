#include "graph/storage.hpp"

#include "graph/counts.hpp"
#include "graph/geometry.hpp"
#include "graph/state.hpp"

namespace npusim {
namespace {

/// A table that is looked up is stored like the weights of a product, row by row.
bool is_weights(const Graph& graph, const Node& node, size_t operand) {
  const Tensor& tensor = graph.tensor(node.inputs[operand]);
  if (!tensor.is_constant()) return false;
  if (node.is("Gather")) return operand == 0 && tensor.type.rank() == 2;
  if (node.is(Family::matrix_product)) return operand < 2;
  return multiplies(node) && (operand == 1 || (operand == 2 && node.is(Family::recurrent)));
}

/// The width of a node's weights if their type is an integer, or else 0.
int64_t integer_bits_of(const Graph& graph, const Node& node) {
  const std::optional<TensorId> weights = weights_of(graph, node);
  const DataType data = weights ? graph.tensor(*weights).type.data : DataType::f32;
  return is_float(data) ? 0 : bits_of(data);
}

/// Whether the weights' type decides their width, whatever the precision says. No precision names
/// 2 bits, or narrower weights beside int16.
bool keeps_its_width(int64_t bits, std::optional<Precision> precision) {
  return bits > 0 && (!precision || precision == Precision::int16 || bits < 4);
}

double share_that_is_read(const Graph& graph, const Node& node) {
  if (node.is(Family::experts))
    return ratio(routing_of(graph.signature(node)).experts, graph.shape(node.inputs[1])[0]);
  if (!node.is("Gather")) return 1;
  return std::min(ratio(graph.elements(node.outputs[0]), graph.elements(node.inputs[0])), 1.0);
}

}  // namespace

std::optional<TensorId> weights_of(const Graph& graph, const Node& node) {
  for (size_t operand = 0; operand < std::min<size_t>(node.inputs.size(), 3); ++operand) {
    if (is_weights(graph, node, operand)) return node.inputs[operand];
  }
  return std::nullopt;
}

int64_t weights_per_output(const Graph& graph, const Node& node, TensorId weights) {
  const Shape& shape = graph.shape(weights);
  if (node.is(Family::matrix_product)) return contraction_of(graph.signature(node)).k;
  if (node.is(Family::experts)) return shape[1];
  if (!node.is(Family::convolution)) return shape.back();
  const int64_t filters =
      node.is("Conv") ? shape[0] : shape[1] * node.attributes.integer("group", 1);
  return graph.elements(weights) / filters;
}

void keep_stored_widths(Graph& graph) {
  for (const Node& node : graph.nodes()) {
    const int64_t bits = integer_bits_of(graph, node);
    if (node.stored_bits == 0 && keeps_its_width(bits, node.precision) &&
        bits < weight_bits(precision_of(graph, node, Precision::fp16)))
      graph.set_stored_bits(graph.id_of(node), bits);
  }
}

void impose_precision(Graph& graph, NodeId id, Precision precision) {
  const int64_t bits = integer_bits_of(graph, graph.node(id));
  const bool widens = keeps_its_width(bits, precision) && bits < weight_bits(precision);
  graph.set_precision(id, precision);
  graph.set_stored_bits(id, widens ? weight_bits(precision) : 0);
}

bool apply_rule(const CodingRule& rule, const Graph& graph, const Node& node,
                WeightCoding& coding) {
  const std::optional<TensorId> weights = weights_of(graph, node);
  if (!weights || !multiplies(node)) return false;
  const auto* sparsity = std::get_if<Sparsity>(&rule.value);
  if (sparsity == nullptr) {
    coding.compression = std::get<double>(rule.value);
    return true;
  }
  if (weights_per_output(graph, node, *weights) < sparsity->group) return false;
  coding.sparsity = *sparsity;
  return true;
}

int64_t stored_bits_of(const Node& node, Precision precision) {
  const int64_t implied = weight_bits(precision);
  return node.stored_bits > 0 ? std::min(node.stored_bits, implied) : implied;
}

int64_t group_size_of(const Node& node, Precision precision) {
  return node.group_size.value_or(is_float(precision) ? kUsualGroupSize : 0);
}

int64_t scales_of(const Node& node, Precision precision, int64_t k) {
  if (stored_bits_of(node, precision) > 8) return 0;
  const int64_t size = group_size_of(node, precision);
  if (size > 0) return ceil_div(k, size);
  return is_float(precision) ? 1 : 0;
}

Bytes stored_size(const Node& node, Precision precision, int64_t count, int64_t k) {
  const Sparsity& sparsity = node.coding.sparsity;
  const int64_t outputs = ceil_div(count, k);
  const int64_t bits = sparsity.is_dense()
                           ? count * stored_bits_of(node, precision)
                           : outputs * (kept_of(k, sparsity) * stored_bits_of(node, precision) +
                                        ceil_div(k, sparsity.group) * sparsity.index_bits());
  return Bytes(
      ceil_div(bits + outputs * scales_of(node, precision, k) * node.coding.scale_bits, 8));
}

Bytes stored_size(const Graph& graph, const Node& node, TensorId constant, Precision precision) {
  const int64_t count = graph.elements(constant);
  const auto operand = std::find(node.inputs.begin(), node.inputs.end(), constant);
  if (!is_weights(graph, node, operand - node.inputs.begin()))
    return Bytes(count) * activation_bytes(precision);
  return stored_size(node, precision, count,
                     std::max<int64_t>(weights_per_output(graph, node, constant), 1));
}

double share_of_zeros_skipped(const Node& node, Sparsity lanes) {
  if (node.coding.sparsity.is_dense() || !multiplies(node) || node.is(Family::recurrent)) return 0;
  return 1 - share_of_macs_left(node.coding.sparsity, lanes);
}

Bytes stored_constants(const Graph& graph, const Node& node, Precision precision) {
  Bytes size;
  for (const TensorId input : node.inputs) {
    if (graph.tensor(input).is_constant()) size += stored_size(graph, node, input, precision);
  }
  return size;
}

void Storage::add_state(const Graph& graph, TensorId id, Bytes size) {
  state += size;
  if (is_recurrent_state(graph, id)) recurrent_state += size;
}

Storage storage_of(const Graph& graph, Precision fallback) {
  Storage storage;
  for (TensorId id = 0; id < count_of(graph.tensors()); ++id) {
    const Tensor& tensor = graph.tensor(id);
    if (tensor.consumers.empty() || tensor.kind == Tensor::Kind::computed) continue;
    const Node& reader = graph.node(tensor.consumers.back());
    const Precision precision = precision_of(graph, reader, fallback);
    if (tensor.is_state)
      storage.add_state(
          graph, id,
          Bytes(tensor.type.elements()) * private_bytes(tensor, precision) * reader.block.sets());
    if (!tensor.is_constant()) continue;
    const Bytes size = stored_size(graph, reader, id, precision) * reader.block.sets();
    storage.weights += size;
    const Bytes in_ddr =
        size - (weights_of(graph, reader) == id ? saved_by_compression(reader, size) : Bytes());
    storage.weights_in_ddr += in_ddr;
    storage.weights_read += Bytes(saturate(in_ddr.real() * share_that_is_read(graph, reader)));
  }
  return storage;
}

}  // namespace npusim
