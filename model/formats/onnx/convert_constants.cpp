// Operators that leave no node: constants, shape queries and sequences.
#include "core/containers.hpp"
#include "core/limits.hpp"
#include "formats/onnx/converters.hpp"
#include "formats/onnx/element_types.hpp"
#include "graph/evaluate/coordinates.hpp"

namespace npusim {
namespace {

/// `element` gives the value at a position in row-major order. It outlives the call.
template <typename Element>
Tensors generated(Builder& builder, const SourceNode& node, const TensorType& type,
                  Element element) {
  const ValueReader reader = [element = std::move(element)](int64_t first, int64_t count) {
    return mapped(sequence(first, first + count), element);
  };
  return {builder.constant(type, builder.can_hold(type) ? reader(0, type.elements()) : Values{},
                           node.name, reader)};
}

Tensors convert_constant(Builder& builder, const SourceNode& node) {
  if (!node.inputs.empty()) return {node.input(0)};
  for (const Attribute& attribute : node.attributes) {
    if (!attribute.word.empty()) continue;
    const bool integers = attribute.name == "value_int" || attribute.name == "value_ints";
    const bool list = attribute.name == "value_ints" || attribute.name == "value_floats";
    const Shape shape = list ? Shape{count_of(attribute.numbers)} : Shape{};
    return {builder.constant({integers ? DataType::i64 : DataType::f32, shape}, attribute.numbers,
                             node.name)};
  }
  fail("only dense numeric constants are supported");
}

Tensors convert_shape(Builder& builder, const SourceNode& node) {
  const TensorType type = builder.type(node.input(0));
  const auto position = [&](std::string_view name, int64_t fallback) {
    const int64_t given = node.attributes.integer(name, fallback);
    return std::clamp<int64_t>(given < 0 ? given + type.rank() : given, 0, type.rank());
  };
  const int64_t start = position("start", 0);
  const int64_t size = std::max<int64_t>(position("end", type.rank()) - start, 0);
  return generated(builder, node, {DataType::i64, {size}},
                   [=](int64_t at) { return real(type.shape[start + at]); });
}

Tensors convert_size(Builder& builder, const SourceNode& node) {
  return {builder.constant({DataType::i64, {}}, {real(builder.type(node.input(0)).elements())})};
}

Tensors convert_constant_of_shape(Builder& builder, const SourceNode& node) {
  const TensorType type{node.has(1) ? builder.type(node.input(1)).data : DataType::f32,
                        builder.known_integers(node.input(0), "shape")};
  const auto value = node.has(1) ? builder.graph().scalar(node.input(1)) : 0.0;
  if (!value) return {builder.constant(type, {}, node.name)};
  return generated(builder, node, type, [fill = *value](int64_t) { return fill; });
}

Tensors convert_range(Builder& builder, const SourceNode& node) {
  const double start = builder.known_scalar(node.input(0), "start");
  const double limit = builder.known_scalar(node.input(1), "limit");
  const double delta = builder.known_scalar(node.input(2), "delta");
  if (delta == 0) fail("its 'delta' cannot be 0");
  const int64_t size = std::max<int64_t>(saturate(std::ceil((limit - start) / delta)), 0);
  return generated(builder, node, {builder.type(node.input(0)).data, {size}},
                   [=](int64_t at) { return start + real(at) * delta; });
}

Tensors convert_eye_like(Builder& builder, const SourceNode& node) {
  TensorType type = builder.type(node.input(0));
  if (type.rank() != 2) fail("its input must be a matrix");
  if (node.attributes.has("dtype")) type.data = element_type(node.attributes.integer("dtype"));
  const int64_t diagonal = node.attributes.integer("k", 0);
  return generated(builder, node, type, [diagonal, columns = type.shape[1]](int64_t at) {
    return at % columns - at / columns == diagonal ? 1.0 : 0.0;
  });
}

/// Older exporters write a range as the NonZero of a constant.
Tensors convert_non_zero(Builder& builder, const SourceNode& node) {
  const Tensor tensor = builder.graph().tensor(node.input(0));
  if (!tensor.has_values()) return {builder.emit(node.name, "NonZero", {node.input(0)})};
  std::vector<Coordinates> found;
  size_t next = 0;
  for_each_position(tensor.type.shape, [&](const Coordinates& at) {
    if (tensor.values[next++] != 0) found.push_back(at);
  });
  return generated(
      builder, node, {DataType::i64, {tensor.type.rank(), count_of(found)}},
      [found](int64_t at) { return real(found[at % count_of(found)][at / count_of(found)]); });
}

Tensors convert_compress(Builder& builder, const SourceNode& node) {
  Parts add(builder, node);
  SourceNode search = node;
  search.inputs = {node.input(1)};
  const TensorId indices = add.reshape(convert_non_zero(builder, search)[0], {-1});
  const TensorId data =
      node.attributes.has("axis") ? node.input(0) : add.reshape(node.input(0), {-1});
  return {add("Gather", {data, indices}, node.attributes)};
}

Tensors convert_split_to_sequence(Builder& builder, const SourceNode& node) {
  const Shape shape = builder.type(node.input(0)).shape;
  const int64_t axis = normalize_axis(node.attributes.integer("axis", 0), count_of(shape));
  Shape sizes = node.has(1) ? builder.known_integers(node.input(1), "split") : Shape{1};
  if (!node.has(1) || builder.type(node.input(1)).rank() == 0) {
    const int64_t size = sizes[0];
    if (size < 1 || shape[axis] / size > limits::kOperands)
      fail("cannot split into parts of {}", size);
    sizes.assign(shape[axis] / size, size);
    if (shape[axis] % size > 0) sizes.push_back(shape[axis] % size);
  }
  Tensors parts = builder.emit(node.name, "Split", {node.input(0)},
                               {{"axis", axis}, {"split", sizes}}, count_of(sizes));
  if (!node.has(1) && !node.attributes.flag("keepdims", true)) {
    for (TensorId& part : parts) {
      part = builder.emit(node.name + "/Squeeze", "Squeeze", {part}, {{"axes", axis}});
    }
  }
  return {builder.make_sequence(parts)};
}

Tensors convert_concat_from_sequence(Builder& builder, const SourceNode& node) {
  Tensors parts = builder.sequence_of(node.input(0));
  const int64_t axis = node.attributes.integer("axis");
  if (node.attributes.flag("new_axis")) {
    for (TensorId& part : parts) {
      part = builder.emit(node.name + "/Unsqueeze", "Unsqueeze", {part}, {{"axes", axis}});
    }
  }
  return {builder.emit(node.name, "Concat", parts, {{"axis", axis}})};
}

int64_t position_in(const Tensors& list, Builder& builder, TensorId position, int64_t past_end) {
  const int64_t given = saturate(builder.known_scalar(position, "position"));
  const int64_t index = given < 0 ? given + count_of(list) : given;
  if (index < 0 || index >= count_of(list) + past_end) {
    fail("position {} is outside a sequence of {}", given, list.size());
  }
  return index;
}

void add_list_converters(Converters& converters) {
  converters["SplitToSequence"] = convert_split_to_sequence;
  converters["ConcatFromSequence"] = convert_concat_from_sequence;
  converters["SequenceConstruct"] =
      converters["SequenceEmpty"] = [](Builder& builder, const SourceNode& node) -> Tensors {
    return {builder.make_sequence(
        mapped(sequence<size_t>(0, node.inputs.size()), [&](size_t i) { return node.input(i); }))};
  };
  converters["SequenceAt"] = [](Builder& builder, const SourceNode& node) -> Tensors {
    const Tensors list = builder.sequence_of(node.input(0));
    return {list[position_in(list, builder, node.input(1), 0)]};
  };
  converters["SequenceInsert"] = [](Builder& builder, const SourceNode& node) -> Tensors {
    Tensors list = builder.sequence_of(node.input(0));
    const int64_t index =
        node.has(2) ? position_in(list, builder, node.input(2), 1) : count_of(list);
    list.insert(list.begin() + index, node.input(1));
    return {builder.make_sequence(list)};
  };
  converters["SequenceErase"] = [](Builder& builder, const SourceNode& node) -> Tensors {
    Tensors list = builder.sequence_of(node.input(0));
    if (list.empty()) fail("its sequence is empty");
    list.erase(list.begin() +
               (node.has(1) ? position_in(list, builder, node.input(1), 0) : count_of(list) - 1));
    return {builder.make_sequence(list)};
  };
  converters["SequenceLength"] = [](Builder& builder, const SourceNode& node) -> Tensors {
    return {builder.constant({DataType::i64, {}},
                             {real(count_of(builder.sequence_of(node.input(0))))})};
  };
}

}  // namespace

void add_constant_converters(Converters& converters) {
  converters["Constant"] = convert_constant;
  converters["Shape"] = convert_shape;
  converters["Size"] = convert_size;
  converters["ConstantOfShape"] = convert_constant_of_shape;
  converters["Range"] = convert_range;
  converters["EyeLike"] = convert_eye_like;
  converters["NonZero"] = convert_non_zero;
  converters["Compress"] = convert_compress;
  add_list_converters(converters);
}

}  // namespace npusim
