#include "formats/builder.hpp"

#include <algorithm>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

bool has_weights(const Node& node) {
  return node.is(Family::convolution) || node.is(Family::matrix_product) ||
         node.is(Family::recurrent);
}

/// Whether a node's results are values of its operands, and so as wide.
bool keeps_width(const Node& node) {
  return node.is(Family::reshape) || node.is(Family::movement) ||
         node.is_any({"MaxPool", "GlobalMaxPool", "Gather", "Resize"});
}

/// The narrowest precision that holds a layer's operands, or else the widest of integers.
Precision precision_for(const BitWidths& bits) {
  if (std::max(bits.input, bits.weight) > 8) return Precision::int16;
  return bits.weight <= 4 ? Precision::w4a8 : Precision::int8;
}

}  // namespace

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

TensorId Builder::constant(TensorType type, Values values, std::string name) {
  if (!can_hold(type)) values = {};
  held_values_ += count_of(values);
  return graph().add_constant(std::move(type), std::move(values), std::move(name));
}

TensorId Builder::input(const std::string& name, const TensorType& type) {
  check_tensor(type, true);
  const auto given = options_.values.find(name);
  if (given == options_.values.end())
    return type.elements() == 0 ? constant(type, {}, name) : graph().add_input(name, type);
  Values values = given->second;
  if (values.size() > 1 && count_of(values) != type.elements())
    fail("it is {}, but --value gives {}", to_text(type.shape),
         counted(count_of(values), "number"));
  if (!can_hold(type))
    fail("--value: it has more than {} elements", with_commas(most_known_values(type.data)));
  for (const double value : values) {
    if (!is_float(type.data) && as_element(value, type.data) != value)
      fail("--value: {} is no value of the type {}", value, name_of(type.data));
  }
  values.resize(type.elements(), values[0]);
  return constant(type, mapped(values, [&](double value) { return as_element(value, type.data); }),
                  name);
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
    if (keeps_width(node)) set_width(results.back(), width_of(node.inputs[0]));
  }
  return results;
}

std::optional<Precision> Builder::quantized_precision(const Node& node) const {
  if (node.bits.weight > 0) return precision_for(node.bits);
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
  // Products of constants stay, as they count towards the model's MACs.
  const bool multiplies = node.is(Family::convolution) || node.is(Family::matrix_product);
  if (any_of(node.inputs, is_empty) || all_of(types, holds_nothing) ||
      (graph().variable_inputs(node).empty() && !multiplies))
    return fold(node, types);
  if (node.is("Split") && any_of(types, holds_nothing))
    return split_around_empty_parts(std::move(node), types);
  if (can_work_channels_first(node)) return {add_channels_first(std::move(node), types[0].rank())};
  node.bits = widths_of(node);
  node.precision = quantized_precision(node);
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

void Builder::mark_quantized(TensorId id, DataType stored) {
  if (graph().tensor(id).is_constant()) return;
  const Precision precision = bits_of(stored) == 16 ? Precision::int16 : Precision::int8;
  quantized_[id] = precision;
  const Node* producer = graph().producer(id);
  if (producer != nullptr && !producer->precision) {
    graph().set_precision(graph().id_of(*producer), precision);
  }
}

int64_t Builder::width_of(TensorId id) const {
  const auto found = widths_.find(id);
  return found == widths_.end() ? 0 : found->second;
}

BitWidths Builder::widths_of(const Node& node) const {
  const auto is_constant = [&](TensorId id) { return draft_.graph().tensor(id).is_constant(); };
  if (has_weights(node)) {
    const size_t weights = is_constant(node.inputs[0]) && !is_constant(node.inputs[1]) ? 0 : 1;
    return {width_of(node.inputs[1 - weights]), width_of(node.inputs[weights]), 0};
  }
  BitWidths bits;
  for (const TensorId input : node.inputs) {
    if (!is_constant(input)) bits.input = std::max(bits.input, width_of(input));
  }
  const auto has_width = [&](TensorId id) { return width_of(id) > 0; };
  if (keeps_width(node))
    bits.output = !node.is("Concat")               ? width_of(node.inputs[0])
                  : all_of(node.inputs, has_width) ? bits.input
                                                   : 0;
  return bits;
}

void Builder::set_width(TensorId id, int64_t bits) {
  if (bits == 0) return;
  widths_[id] = bits;
  mark_quantized(id, bits > 8 ? DataType::i16 : DataType::i8);
}

TensorId Builder::quantize(const std::string& name, TensorId data, int64_t bits) {
  if (const auto first = channels_first_.find(data); first != channels_first_.end())
    return channels_last(quantize(name, first->second, bits));
  if (graph().tensor(data).is_constant()) {
    const TensorId weights = constant(type(data), {}, name);
    set_width(weights, bits);
    return weights;
  }
  // The result is a tensor of its own, since other nodes may read `data` as it is.
  const TensorId result = emit(name, "Identity", {data});
  const Precision precision = bits > 8 ? Precision::int16 : Precision::int8;
  graph().set_bits(graph().tensor(result).producer, {width_of(data), 0, bits});
  graph().set_precision(graph().tensor(result).producer, precision);
  set_width(result, bits);
  if (const Node* producer = graph().producer(data); producer != nullptr && width_of(data) == 0) {
    BitWidths widths = producer->bits;
    widths.output = std::max(widths.output, bits);
    graph().set_bits(graph().id_of(*producer), widths);
    if (!producer->precision) graph().set_precision(graph().id_of(*producer), precision);
  }
  return result;
}

TensorId Builder::transposed(TensorId data, const Axes& order) {
  const Node* producer = graph().producer(data);
  const std::string name = producer != nullptr ? producer->name : graph().tensor(data).name;
  return emit(name + "/Transpose", "Transpose", {data}, {{"perm", order}});
}

TensorId Builder::channels_first(TensorId data) {
  if (const auto first = channels_first_.find(data); first != channels_first_.end())
    return first->second;
  Axes order = sequence<int64_t>(0, type(data).rank());
  if (order.size() < 3) return data;
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  const TensorId first = transposed(data, order);
  channels_first_[data] = first;
  return first;
}

TensorId Builder::channels_last(TensorId data) {
  Axes order = sequence<int64_t>(0, type(data).rank());
  if (order.size() < 3) return data;
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  const TensorId last = transposed(data, order);
  channels_first_[last] = data;
  return last;
}

bool Builder::can_work_channels_first(const Node& node) const {
  if (channels_first_.empty() || node.is("Trilu") ||
      (!node.is(Family::elementwise) && !node.is("Identity")))
    return false;
  const int64_t rank = draft_.graph().infer(node)[0].rank();
  return all_of(draft_.graph().variable_inputs(node), [&](TensorId id) {
    return channels_first_.count(id) > 0 && type(id).rank() == rank;
  });
}

TensorId Builder::add_channels_first(Node node, int64_t rank) {
  for (TensorId& input : node.inputs) {
    Shape shape = type(input).shape;
    if (graph().tensor(input).is_constant() && product(shape) == 1) continue;
    if (count_of(shape) < rank) {
      shape.insert(shape.begin(), rank - count_of(shape), 1);
      input = emit(node.name, "Reshape", {input}, {{"shape", shape}});
    }
    input = channels_first(input);
  }
  return channels_last(add(std::move(node), {}, 1)[0]);
}

void Builder::forget_weights() {
  constexpr int64_t longest_index_list = 16;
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
