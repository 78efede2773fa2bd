#include "formats/builder/builder.hpp"

#include <algorithm>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "graph/counts.hpp"
#include "io/text.hpp"

namespace npusim {

int64_t most_known_values(DataType type) {
  const bool index = !is_float(type) && (bits_of(type) >= 32 || type == DataType::boolean);
  return index ? limits::kFoldedElements : 2048;
}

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

TensorId Builder::constant(TensorType type, Values values, std::string name, ValueReader reader) {
  if (!can_hold(type)) values = {};
  held_values_ += count_of(values);
  const TensorId id = graph().add_constant(std::move(type), std::move(values), std::move(name));
  if (reader && !graph().tensor(id).has_values())
    masks_.constants().add_stored(id, std::move(reader));
  return id;
}

TensorId Builder::input(const std::string& name, const TensorType& type) {
  check_tensor(type, true);
  const auto given = options_.values.find(name);
  if (given == options_.values.end())
    return type.elements() == 0 || options_.is_weights(name) ? constant(type, {}, name)
                                                             : graph().add_input(name, type);
  Values values = given->second;
  if (values.size() > 1 && count_of(values) != type.elements())
    fail("it is {}, but --value gives {}", to_text(type.shape),
         counted(count_of(values), "number"));
  for (const double value : values) {
    if (!is_float(type.data) && as_element(value, type.data) != value)
      fail("--value: {} is no value of the type {}", value, name_of(type.data));
  }
  for (double& value : values) value = as_element(value, type.data);
  const ValueReader reader = [values](int64_t first, int64_t count) {
    return mapped(sequence(first, first + count),
                  [&](int64_t at) { return values[values.size() > 1 ? at : 0]; });
  };
  return constant(type, can_hold(type) ? reader(0, type.elements()) : Values{}, name, reader);
}

void Builder::compare_with_record(const std::string& name, const Shape& inferred,
                                  const Shape& recorded) {
  if (inferred == recorded) return;
  notice({"recorded-shape-differs",
          fmt::format("{} gives {}, where the file records {}", quote(name), to_text(inferred),
                      to_text(recorded)),
          name});
}

Values Builder::known(TensorId id, std::string_view role) const {
  const Tensor& tensor = draft_.graph().tensor(id);
  if (!tensor.is_constant())
    fail("its '{}' depends on the data, and shapes must be static{}", role,
         draft_.value_advice(id));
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
    carry_quantization(node, results.back());
  }
  if (!values && !results.empty()) masks_.constants().add_folded(node, results);
  return results;
}

Tensors Builder::emit(const std::string& name, std::string_view type, Tensors inputs,
                      const Attributes& attributes, int64_t output_count) {
  return add({name, &operator_named(type), std::move(inputs), {}, {}, {}}, attributes,
             output_count);
}

Tensors Builder::emit(const SourceNode& source, const KernelPointer& kernel,
                      std::vector<TensorType> recorded) {
  Node node{source.name, &kernel->op(), {}, {}, {}, {}};
  for (const TensorId input : source.inputs) {
    if (input != kAbsent && type(input).elements() > 0) node.inputs.push_back(input);
  }
  node.kernel = kernel;
  node.recorded = std::move(recorded);
  return add(std::move(node), source.attributes, source.output_count);
}

Tensors Builder::add(Node node, const Attributes& attributes, int64_t output_count) {
  for (const Attribute& attribute : attributes) {
    if (!attribute.name.empty() && node.op->find_attribute(attribute.name) == attribute.name)
      node.attributes.set(attribute);
  }
  if (node.is(Family::selection) && options_.max_selected)
    node.attributes.set({"bound", *options_.max_selected});
  const auto is_empty = [&](TensorId id) { return graph().elements(id) == 0; };
  if (node.is("Concat") && !all_of(node.inputs, is_empty))
    node.inputs.erase(std::remove_if(node.inputs.begin(), node.inputs.end(), is_empty),
                      node.inputs.end());
  const std::vector<TensorType> types = graph().infer(node);
  const auto holds_nothing = [](const TensorType& type) { return type.elements() == 0; };
  if (node.is_any({"ScatterND", "ScatterElements", "TensorScatter"}) && is_empty(node.inputs[1]))
    return {node.inputs[0]};
  if (any_of(node.inputs, is_empty) || all_of(types, holds_nothing) ||
      (graph().variable_inputs(node).empty() && !is_random(node)))
    return fold(node, types);
  if (node.is("Split") && any_of(types, holds_nothing))
    return split_around_empty_parts(std::move(node), types);
  if (can_work_channels_first(node)) return {add_channels_first(std::move(node), types[0].rank())};
  set_quantization(node);
  node.turn = turn_;
  const int64_t wanted = std::min(output_count, count_of(types));
  const Node& added = graph().node(graph().add_node(std::move(node), wanted));
  for (const TensorId output : added.outputs) set_width(output, added.bits.output);
  return added.outputs;
}

Tensors Builder::split_around_empty_parts(Node node, const std::vector<TensorType>& types) {
  const int64_t axis = normalize_axis(node.attributes.integer("axis", 0), types[0].rank());
  Shape sizes;
  for (const TensorType& type : types) {
    if (type.elements() > 0) sizes.push_back(type.shape[axis]);
  }
  const Tensors parts =
      emit(node.name, "Split", node.inputs, {{"axis", axis}, {"split", sizes}}, count_of(sizes));
  size_t next = 0;
  return mapped(types, [&](const TensorType& type) {
    return type.elements() > 0 ? parts[next++] : constant(type, {}, node.name);
  });
}

void Builder::forget_weights() {
  constexpr int64_t longest_index_list = 16;
  note_masks(graph(), masks_);
  for (TensorId id = 0; id < count_of(graph().tensors()); ++id) {
    const Tensor& tensor = graph().tensor(id);
    const int64_t most = tensor.type.data == DataType::i64 ? longest_index_list : 1;
    if (count_of(tensor.values) > most) graph().forget_values(id);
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

TensorId Parts::slice(TensorId data, int64_t axis, int64_t first, int64_t last) {
  const Shape shape = builder_.type(data).shape;
  if (first == 0 && last == shape[normalize_axis(axis, count_of(shape))]) return data;
  return (*this)("Slice", {data}, {{"axes", axis}, {"starts", first}, {"ends", last}});
}

TensorId Parts::cast(TensorId data, DataType to) {
  if (builder_.type(data).data == to) return data;
  return (*this)("Cast", {data}, {{"to", std::string(name_of(to))}});
}

}  // namespace npusim
