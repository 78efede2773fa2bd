// Operators whose form differs between opsets, or whose constant operands become attributes.
#include "core/containers.hpp"
#include "formats/onnx/converters.hpp"
#include "formats/onnx/element_types.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// Emits a node of one data input, whose other inputs become the attributes `names`.
Tensors with_attributes(Builder& builder, const SourceNode& node, std::string_view type,
                        const std::vector<std::string>& names, Attributes attributes) {
  std::vector<std::string> constants;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!node.has(i + 1) || names[i].empty()) continue;
    Values values = builder.known(node.input(i + 1), names[i]);
    if (!values.empty() || names[i] == "shape") attributes.set({names[i], std::move(values)});
    constants.push_back(quote(builder.graph().tensor(node.input(i + 1)).name));
  }
  try {
    return builder.emit(node.name, type, {node.input(0)}, attributes, node.output_count);
  } catch (const InputError& error) {
    if (constants.empty()) throw;
    fail("{} (fixed by the constant {})", error.what(), join(constants, ", "));
  }
}

Converter operands_as(std::vector<std::string> names) {
  return [names = std::move(names)](Builder& builder, const SourceNode& node) {
    return with_attributes(builder, node, node.type, names, node.attributes);
  };
}

Tensors convert_split(Builder& builder, const SourceNode& node) {
  Attributes attributes = node.attributes;
  if (!node.has(1) && !attributes.has("split")) attributes.set({"num_outputs", node.output_count});
  return with_attributes(builder, node, "Split", {"split"}, attributes);
}

Tensors convert_resize(Builder& builder, const SourceNode& node) {
  constexpr int64_t first_with_sizes = 11;
  Attributes attributes = node.attributes;
  if (attributes.has("mode") && attributes.word("mode") == "bilinear") {
    attributes.set({"mode", std::string("linear")});
  }
  if (node.type == "Upsample" || node.opset < first_with_sizes) {
    return with_attributes(builder, node, "Resize", {"scales"}, attributes);
  }
  return with_attributes(builder, node, "Resize", {"", "scales", "sizes"}, attributes);
}

Tensors convert_pad(Builder& builder, const SourceNode& node) {
  Attributes attributes = node.attributes;
  if (const auto value = node.has(2) ? builder.graph().scalar(node.input(2)) : std::nullopt) {
    attributes.set({"value", Values{*value}});
  }
  return with_attributes(builder, node, "Pad", {"pads", "", "axes"}, attributes);
}

Tensors convert_clip(Builder& builder, const SourceNode& node) {
  Attributes attributes = node.attributes;
  TensorId data = node.input(0);
  for (const size_t bound : {1U, 2U}) {
    if (!node.has(bound)) continue;
    const std::string name = bound == 1 ? "min" : "max";
    if (const auto value = builder.graph().scalar(node.input(bound))) {
      attributes.set({name, Values{*value}});
    } else if (!builder.graph().tensor(node.input(bound)).is_constant() ||
               builder.graph().tensor(data).has_values()) {
      data = builder.emit(node.name + "/" + name, bound == 1 ? "Max" : "Min",
                          {data, node.input(bound)});
    }
  }
  return {builder.emit(node.name, "Clip", {data}, attributes)};
}

Tensors convert_cast(Builder& builder, const SourceNode& node) {
  const DataType to = node.type == "CastLike" ? builder.type(node.input(1)).data
                                              : element_type(node.attributes.integer("to"));
  return {builder.emit(node.name, "Cast", {node.input(0)}, {{"to", std::string(name_of(to))}})};
}

/// Before opset 13, a softmax works on all axes from `axis` on.
Tensors convert_softmax(Builder& builder, const SourceNode& node) {
  constexpr int64_t first_with_one_axis = 13;
  Attributes attributes = node.attributes;
  if (node.opset < first_with_one_axis) {
    const int64_t rank = builder.type(node.input(0)).rank();
    const int64_t axis = normalize_axis(node.attributes.integer("axis", rank > 1 ? 1 : 0), rank);
    attributes = {axis == rank - 1 ? Attribute("axis", axis)
                                   : Attribute("axes", sequence(axis, rank))};
  }
  return {builder.emit(node.name, node.type, {node.input(0)}, attributes)};
}

/// The diagonal changes no shape and no cost, so it may be known only at run time.
Tensors convert_trilu(Builder& builder, const SourceNode& node) {
  const bool is_known = node.has(1) && builder.graph().tensor(node.input(1)).has_values();
  if (is_known || !node.has(1))
    return with_attributes(builder, node, "Trilu", {"k"}, node.attributes);
  const TensorId data = node.input(0);
  const bool is_fixed = builder.graph().tensor(data).is_constant();
  // On an attention's scores, it is taken to hide no more than a causal mask.
  const Shape shape = builder.type(data).shape;
  Attributes attributes = node.attributes;
  if (!shape.empty())
    attributes.set({"k", (attributes.flag("upper", true) ? 0 : shape.back()) - tokens_of(shape)});
  return {builder.emit(node.name, "Trilu", {is_fixed ? builder.constant(builder.type(data)) : data},
                       attributes)};
}

/// A vector is a batch of samples with one channel.
Tensors convert_batch_norm(Builder& builder, const SourceNode& node) {
  Parts add(builder, node);
  Tensors inputs = node.present({0, 1, 2, 3, 4});
  const bool is_vector = builder.type(node.input(0)).rank() == 1;
  if (is_vector) inputs[0] = add.reshape(inputs[0], {-1, 1});
  const TensorId result = builder.emit(node.name, node.type, inputs, node.attributes);
  return {is_vector ? add.reshape(result, {-1}) : result};
}

Tensors convert_dropout(Builder& builder, const SourceNode& node) {
  return {builder.emit(node.name, "Identity", {node.input(0)}),
          builder.constant({DataType::boolean, builder.type(node.input(0)).shape})};
}

Tensors convert_one_hot(Builder& builder, const SourceNode& node) {
  Attributes attributes = node.attributes;
  attributes.set({"depth", saturate(builder.known_scalar(node.input(1), "depth"))});
  return {builder.emit(node.name, "OneHot", {node.input(0), node.input(2)}, attributes)};
}

Converter renamed(std::string type) {
  return [type = std::move(type)](Builder& builder, const SourceNode& node) {
    return builder.emit(node.name, type, node.present({0, 1, 2}), node.attributes, 1);
  };
}

}  // namespace

void add_operand_converters(Converters& converters) {
  for (const Operator& op : all_operators()) {
    if (starts_with(op.name, "Reduce")) converters[std::string(op.name)] = operands_as({"axes"});
    if (op.family == Family::softmax) converters[std::string(op.name)] = convert_softmax;
  }
  converters["Reshape"] = converters["Expand"] = operands_as({"shape"});
  converters["Squeeze"] = converters["Unsqueeze"] = operands_as({"axes"});
  converters["Slice"] = operands_as({"starts", "ends", "axes", "steps"});
  converters["Tile"] = operands_as({"repeats"});
  converters["TopK"] = operands_as({"k"});
  converters["Trilu"] = convert_trilu;
  converters["BatchNormalization"] = convert_batch_norm;
  converters["Col2Im"] = operands_as({"image_shape", "block_shape"});
  converters["CumSum"] = operands_as({"axis"});
  converters["Split"] = convert_split;
  converters["Resize"] = converters["Upsample"] = convert_resize;
  converters["Pad"] = convert_pad;
  converters["Clip"] = convert_clip;
  converters["Cast"] = converters["CastLike"] = convert_cast;

  converters["Dropout"] = convert_dropout;
  converters["OneHot"] = convert_one_hot;
  converters["Scatter"] = renamed("ScatterElements");
  converters["SimplifiedLayerNormalization"] = renamed("RMSNormalization");
}

}  // namespace npusim
