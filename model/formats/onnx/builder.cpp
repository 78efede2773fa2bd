#include "formats/onnx/builder.hpp"

#include "core/containers.hpp"
#include "formats/onnx/element_types.hpp"
#include "io/text.hpp"

namespace npusim {

TensorId SourceNode::input(size_t index) const {
  if (!has(index)) fail("input {} is missing", index + 1);
  return inputs[index];
}

Tensors SourceNode::present(std::initializer_list<size_t> indices) const {
  Tensors result;
  for (const size_t index : indices) {
    if (has(index)) result.push_back(inputs[index]);
  }
  return result;
}

bool Builder::can_hold(const TensorType& type) const {
  constexpr int64_t budget = 4'000'000;
  constexpr int64_t always = 64;
  check_tensor(type, true);
  return type.elements() <= (held_values_ < budget ? most_known_values(type.data) : always);
}

TensorId Builder::constant(TensorType type, Values values, std::string name) {
  if (!can_hold(type)) values = {};
  held_values_ += count_of(values);
  return graph().add_constant(std::move(type), std::move(values), std::move(name));
}

Values Builder::known(TensorId id, std::string_view role) const {
  const Tensor& tensor = draft_.graph().tensor(id);
  if (!tensor.is_constant()) fail("its '{}' depends on the data, and shapes must be static", role);
  if (!tensor.has_values()) {
    fail("its '{}' comes from the constant {}, whose values are absent or too many", role,
         quote(tensor.name));
  }
  return tensor.values;
}

std::vector<int64_t> Builder::known_integers(TensorId id, std::string_view role) const {
  return mapped(known(id, role), saturate);
}

double Builder::known_scalar(TensorId id, std::string_view role) const {
  const Values values = known(id, role);
  if (values.size() != 1) fail("its '{}' must be one number", role);
  return values[0];
}

Tensors Builder::fold(const Node& node, const std::vector<TensorType>& types) {
  std::optional<std::vector<Values>> values;
  if (all_of(node.inputs, [&](TensorId id) { return graph().tensor(id).has_values(); }) &&
      all_of(types, [&](const TensorType& type) { return can_hold(type); })) {
    const auto inputs =
        mapped(node.inputs, [&](TensorId id) { return &graph().tensor(id).values; });
    values = evaluate(graph().signature(node), inputs, types);
  }
  Tensors results;
  for (size_t i = 0; i < types.size(); ++i) {
    results.push_back(constant(types[i], values ? std::move(values->at(i)) : Values{}, node.name));
  }
  return results;
}

std::optional<Precision> Builder::quantized_precision(const Node& node) const {
  std::optional<Precision> widest;
  for (const TensorId input : node.inputs) {
    const auto found = quantized_.find(input);
    if (found != quantized_.end() && widest != Precision::int16) widest = found->second;
  }
  const bool four_bit = node.inputs.size() > 1 && bits_of(type(node.inputs[1]).data) == 4;
  return widest == Precision::int8 && four_bit ? Precision::w4a8 : widest;
}

Tensors Builder::emit(const std::string& name, std::string_view type, Tensors inputs,
                      const Attributes& attributes, int64_t output_count) {
  Node node{name, &operator_named(type), std::move(inputs), {}, {}, {}};
  for (const Attribute& attribute : attributes) {
    if (!attribute.name.empty() && node.op->find_attribute(attribute.name) == attribute.name)
      node.attributes.set(attribute);
  }
  const std::vector<TensorType> types = graph().infer(node);
  // Products of constants stay, as they count towards the model's MACs.
  const bool multiplies = node.is(Family::convolution) || node.is(Family::matrix_product);
  if (graph().variable_inputs(node).empty() && !multiplies) return fold(node, types);
  if (node.is("Slice") && types[0].elements() == 0) return {constant(types[0], {}, name)};
  node.precision = quantized_precision(node);
  const int64_t wanted = std::min(output_count, count_of(types));
  return graph().node(graph().add_node(std::move(node), wanted)).outputs;
}

void Builder::mark_quantized(TensorId id, DataType stored) {
  if (graph().tensor(id).is_constant()) return;
  const Precision precision = bits_of(stored) == 16 ? Precision::int16 : Precision::int8;
  quantized_[id] = precision;
  const Node* producer = graph().producer(id);
  if (producer != nullptr && !producer->precision) {
    graph().set_precision(graph().id_of(*producer), precision);
  }
}

TensorId Builder::make_sequence(Tensors elements) {
  if (count_of(elements) > limits::kOperands) {
    fail("a sequence is past the limit of {} tensors", limits::kOperands);
  }
  const TensorId handle = constant({DataType::f32, {0}});
  sequences_[handle] = std::move(elements);
  return handle;
}

Tensors Builder::sequence_of(TensorId id) const {
  const auto found = sequences_.find(id);
  if (found == sequences_.end()) fail("its input is not a sequence built in the graph");
  return found->second;
}

}  // namespace npusim
