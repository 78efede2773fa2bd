// QDQ and QOperator forms. Scales and zero points vanish; what remains is each node's precision.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/onnx/converters.hpp"
#include "formats/onnx/element_types.hpp"

namespace npusim {
namespace {

DataType stored_type(Builder& builder, const SourceNode& node, size_t zero_point) {
  if (node.has(zero_point)) return builder.type(node.input(zero_point)).data;
  const int64_t code = node.attributes.integer("output_dtype", 0);
  return code == 0 ? DataType::u8 : element_type(code);
}

Tensors convert_quantize(Builder& builder, const SourceNode& node) {
  const TensorId data = node.input(0);
  const DataType stored = stored_type(builder, node, 2);
  const Shape shape = builder.type(data).shape;
  if (builder.graph().tensor(data).is_constant() && product(shape) > 1) {
    return {builder.constant({stored, shape}, {}, node.name)};
  }
  builder.mark_quantized(data, stored);
  return {data};
}

Tensors convert_dequantize(Builder& builder, const SourceNode& node) {
  const Graph& graph = builder.graph();
  const TensorId data = node.input(0);
  const TensorType type = builder.type(data);
  if (is_float(type.data)) {
    if (node.has(2)) builder.mark_quantized(data, stored_type(builder, node, 2));
    return {data};
  }
  const auto value = graph.scalar(data);
  const auto scale = graph.scalar(node.input(1));
  const auto zero = node.has(2) ? graph.scalar(node.input(2)) : 0.0;
  if (value && scale && zero) {
    return {builder.constant({DataType::f32, type.shape},
                             {as_element((*value - *zero) * *scale, DataType::f32)}, node.name)};
  }
  builder.mark_quantized(data, type.data);
  if (!graph.tensor(data).is_constant()) return {data};
  if (const int64_t block_size = node.attributes.integer("block_size", 0); block_size != 0) {
    builder.mark_grouped(data, block_size);
  } else {
    builder.mark_scaled(data, builder.type(node.input(1)).elements());
  }
  return {data};
}

Tensors convert_dynamic_quantize(Builder& builder, const SourceNode& node) {
  notice_dynamic_quantization(builder);
  builder.mark_quantized(node.input(0), DataType::u8);
  return {node.input(0), builder.constant({DataType::f32, {}}),
          builder.constant({DataType::u8, {}})};
}

TensorId permuted(Builder& builder, const SourceNode& node, TensorId data, bool channels_to_front) {
  Axes order = sequence<int64_t>(0, builder.type(data).rank());
  if (order.size() < 3) fail("'channels_last' needs at least 3 dimensions");
  std::rotate(order.begin() + 1, channels_to_front ? order.end() - 1 : order.begin() + 2,
              order.end());
  return builder.emit(node.name + "/Transpose", "Transpose", {data}, {{"perm", order}});
}

Tensors emit_quantized(Builder& builder, const SourceNode& node, const std::string& type,
                       Tensors inputs, DataType stored) {
  if (inputs.empty()) fail("input 1 is missing");
  const bool channels_last = node.attributes.flag("channels_last");
  if (channels_last) inputs[0] = permuted(builder, node, inputs[0], true);
  for (const TensorId input : inputs) builder.mark_quantized(input, stored);
  SourceNode plain = node;
  plain.type = type;
  plain.inputs = inputs;
  plain.opset = node.attributes.integer("opset", node.opset);
  const TensorId result = (*find_converter("", type))(builder, plain)[0];
  return {channels_last ? permuted(builder, node, result, false) : result};
}

Tensors convert_nhwc_max_pool(Builder& builder, const SourceNode& node) {
  const TensorId map = permuted(builder, node, node.input(0), true);
  return {
      permuted(builder, node, builder.emit(node.name, "MaxPool", {map}, node.attributes), false)};
}

/// The operator `type` on the inputs at `data`, quantized as the zero point at `zero_point`.
Converter quantized(const std::string& type, const std::vector<size_t>& data,
                    size_t zero_point = 2) {
  return [=](Builder& builder, const SourceNode& node) {
    Tensors inputs;
    for (const size_t index : data) append(inputs, node.present({index}));
    return emit_quantized(builder, node, type, inputs, stored_type(builder, node, zero_point));
  };
}

Tensors convert_qlinear_concat(Builder& builder, const SourceNode& node) {
  Tensors inputs;
  for (size_t i = 2; i < node.inputs.size(); i += 3) inputs.push_back(node.input(i));
  return emit_quantized(builder, node, "Concat", inputs, stored_type(builder, node, 1));
}

/// Stands for weights that the file packs into bytes, `block_size` to a scale.
TensorId unpacked_weights(Builder& builder, const SourceNode& node, Shape shape, int64_t bits,
                          int64_t usual_block = 0) {
  if (bits < 1 || bits > 8) fail("'bits' must be from 1 to 8, not {}", bits);
  const DataType stored = bits <= 2 ? DataType::i2 : (bits <= 4 ? DataType::i4 : DataType::i8);
  const TensorId weights = builder.constant({stored, std::move(shape)});
  builder.mark_grouped(weights, node.attributes.integer("block_size", usual_block));
  return weights;
}

Tensors convert_matmul_n_bits(Builder& builder, const SourceNode& node) {
  const int64_t bits = node.attributes.integer("bits", 4);
  const TensorId weights = unpacked_weights(
      builder, node, {node.attributes.integer("K"), node.attributes.integer("N")}, bits);
  constexpr size_t bias = 5;
  const TensorId result = builder.emit(node.name, "MatMul", {node.input(0), weights});
  const NodeId product = builder.graph().tensor(result).producer;
  if (product != kNoNode && bits != bits_of(builder.type(weights).data))
    builder.graph().set_stored_bits(product, bits);
  if (!node.has(bias)) return {result};
  return {builder.emit(node.name + "/Add", "Add", {result, node.input(bias)})};
}

/// A product of 8-bit operands whose result has the type of its first scale, and a bias.
Tensors product_to_float(Builder& builder, const SourceNode& node, size_t bias) {
  Parts add(builder, node);
  builder.mark_quantized(node.input(0), DataType::u8);
  TensorId result = builder.emit(node.name, "MatMul", {node.input(0), node.input(1)});
  result = add.cast(result, builder.type(node.input(2)).data);
  return {node.has(bias) ? add("Add", {result, node.input(bias)}) : result};
}

Tensors convert_dynamic_matmul(Builder& builder, const SourceNode& node) {
  notice_dynamic_quantization(builder);
  return product_to_float(builder, node, 4);
}

Tensors convert_matmul_to_float(Builder& builder, const SourceNode& node) {
  return product_to_float(builder, node, 6);
}

/// The weights are 4-bit codes, whose shape the attributes give.
Tensors convert_matmul_bnb4(Builder& builder, const SourceNode& node) {
  Shape shape{node.attributes.integer("K"), node.attributes.integer("N")};
  if (!node.attributes.flag("transB", true)) std::swap(shape[0], shape[1]);
  return {builder.emit(node.name, "MatMul",
                       {node.input(0), unpacked_weights(builder, node, shape, 4)})};
}

/// An embedding table of 8 bits or fewer. Bytes may hold several elements of its last axis.
Tensors convert_quantized_gather(Builder& builder, const SourceNode& node) {
  TensorId table = node.input(0);
  TensorType type = builder.type(table);
  const int64_t bits = node.attributes.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) fail("'bits' must be 2, 4 or 8, not {}", bits);
  const bool is_packed = type.data == DataType::u8 && bits < 8 && type.rank() > 0;
  const bool is_constant = builder.graph().tensor(table).is_constant();
  if (is_packed && !is_constant) fail("its packed table must be a constant");
  if (is_packed) type.shape.back() *= 8 / bits;
  constexpr int64_t usual_block = 128;
  if (is_constant)
    table = unpacked_weights(builder, node, type.shape, is_packed ? bits : bits_of(type.data),
                             usual_block);
  const TensorId rows = builder.emit(node.name, "Gather", {table, node.input(1)},
                                     {{"axis", node.attributes.integer("gather_axis", 0)}});
  return {Parts(builder, node).cast(rows, builder.type(node.input(2)).data)};
}

}  // namespace

void notice_dynamic_quantization(Builder& builder) {
  builder.notice(
      {"dynamic-quantization",
       "dynamic quantization is costed as static: the search for each range is left out"});
}

void add_quantized_converters(Converters& converters) {
  converters["QuantizeLinear"] = convert_quantize;
  converters["DequantizeLinear"] = convert_dequantize;
  converters["DynamicQuantizeLinear"] = convert_dynamic_quantize;
  converters["QLinearConv"] = quantized("Conv", {0, 3, 8});
  converters["QLinearConvTranspose"] = quantized("ConvTranspose", {0, 3, 8});
  converters["QGemm"] = quantized("Gemm", {0, 3, 6});
  converters["ConvInteger"] = quantized("Conv", {0, 1});
  converters["MatMulInteger"] = quantized("MatMul", {0, 1});
  converters["QLinearWhere"] = quantized("Where", {0, 1, 4}, 3);
  converters["QLinearConcat"] = convert_qlinear_concat;
  converters["MatMulNBits"] = convert_matmul_n_bits;
  converters["com.microsoft.MatMulBnb4"] = convert_matmul_bnb4;
  converters["com.microsoft.DynamicQuantizeMatMul"] = convert_dynamic_matmul;
  converters["com.microsoft.MatMulIntegerToFloat"] = convert_matmul_to_float;
  converters["com.microsoft.GatherBlockQuantized"] = convert_quantized_gather;
  converters["com.microsoft.NhwcMaxPool"] = convert_nhwc_max_pool;
  for (const std::string type : {"MatMul", "Add", "Mul"}) {
    converters["QLinear" + type] = quantized(type, {0, 3});
  }
  for (const std::string type :
       {"Sigmoid", "LeakyRelu", "Softmax", "AveragePool", "GlobalAveragePool", "ReduceMean"}) {
    converters["QLinear" + type] = quantized(type, {0});
  }
}

}  // namespace npusim
