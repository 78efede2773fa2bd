// Operators that stand for several primitive ones.
#include <algorithm>
#include <utility>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/onnx/converters.hpp"
#include "graph/shapes/einsum.hpp"

namespace npusim {
namespace {

TensorId one_operand_einsum(Builder& builder, const SourceNode& node, const Equation& equation) {
  const std::string& labels = equation.operands[0];
  std::string kept;
  Axes summed;
  for (size_t axis = 0; axis < labels.size(); ++axis) {
    if (labels.find(labels[axis]) != axis) fail("an Einsum that takes a diagonal is not supported");
    if (contains(equation.result, labels[axis])) {
      kept += labels[axis];
    } else {
      summed.push_back(static_cast<int64_t>(axis));
    }
  }
  TensorId data = node.input(0);
  if (!summed.empty()) {
    data = Parts(builder, node)("ReduceSum", {data}, {{"axes", summed}, {"keepdims", 0}});
  }
  const Axes order =
      mapped(equation.result, [&](char l) { return static_cast<int64_t>(kept.find(l)); });
  return builder.emit(node.name, "Transpose", {data}, {{"perm", order}});
}

/// More than two operands are contracted in pairs, from the left.
Tensors convert_einsum(Builder& builder, const SourceNode& node) {
  const auto ranks = mapped(sequence<size_t>(0, node.inputs.size()),
                            [&](size_t i) { return builder.type(node.input(i)).rank(); });
  const Equation equation = parse_equation(node.attributes.word("equation"), ranks);
  if (ranks.size() == 1) return {one_operand_einsum(builder, node, equation)};
  TensorId data = node.input(0);
  std::string labels = equation.operands[0];
  for (size_t i = 1; i < ranks.size(); ++i) {
    const bool last = i + 1 == ranks.size();
    std::string needed = equation.result;
    for (size_t later = i + 1; later < ranks.size(); ++later) needed += equation.operands[later];
    std::string result = last ? equation.result : "";
    for (const char label : labels + equation.operands[i]) {
      if (contains(needed, label) && !contains(result, label)) result += label;
    }
    const std::string pair = fmt::format("{},{}->{}", labels, equation.operands[i], result);
    data = builder.emit(last ? node.name : node.name + "/Einsum", "Einsum", {data, node.input(i)},
                        {{"equation", pair}});
    labels = result;
  }
  return {data};
}

Tensors convert_biased_gelu(Builder& builder, const SourceNode& node) {
  const TensorId data =
      node.has(1) ? Parts(builder, node)("Add", node.present({0, 1})) : node.input(0);
  return {builder.emit(node.name, "Gelu", {data})};
}

Tensors convert_skip_norm(Builder& builder, const SourceNode& node) {
  const bool rms = node.type == "SkipSimplifiedLayerNormalization";
  const size_t bias = rms ? 3 : 4;
  const TensorId sum = Parts(builder, node)("Sum", node.present({0, 1, bias}));
  Tensors inputs{sum, node.input(2)};
  if (!rms) append(inputs, node.present({3}));
  return {builder.emit(node.name, rms ? "RMSNormalization" : "LayerNormalization", inputs), kAbsent,
          kAbsent, sum};
}

Tensors convert_fused_layer(Builder& builder, const SourceNode& node) {
  Parts add(builder, node);
  TensorId data = builder.emit(node.name, node.type == "FusedConv" ? "Conv" : "Gemm",
                               node.present({0, 1, 2}), node.attributes);
  if (node.has(3)) data = add("Add", {data, node.input(3)});
  return {node.attributes.has("activation") ? add(node.attributes.word("activation"), {data})
                                            : data};
}

/// An operand of FusedMatMul, as the product sees it. `side` is A or B.
TensorId product_operand(Builder& builder, const SourceNode& node, size_t input,
                         const std::string& side) {
  const TensorId data = node.input(input);
  const Axes unchanged = sequence<int64_t>(0, builder.type(data).rank());
  Axes order = unchanged;
  if (node.attributes.flag("transBatch" + side)) {
    if (order.size() < 3) fail("'transBatch{}' needs at least 3 dimensions", side);
    // With transBatch, the operand is stored as [rows, batch..., columns].
    std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  }
  if (node.attributes.flag("trans" + side) && order.size() > 1)
    std::swap(order[order.size() - 2], order.back());
  return order == unchanged ? data : Parts(builder, node).transpose(data, order);
}

Tensors convert_fused_matmul(Builder& builder, const SourceNode& node) {
  Parts add(builder, node);
  TensorId data = builder.emit(
      node.name, "MatMul",
      {product_operand(builder, node, 0, "A"), product_operand(builder, node, 1, "B")});
  const DataType type = builder.type(data).data;
  if (const double alpha = node.attributes.number("alpha", 1); alpha != 1)
    data = add("Mul", {data, builder.constant({type, {}}, {as_element(alpha, type)})});
  return {node.attributes.has("activation") ? add(node.attributes.word("activation"), {data})
                                            : data};
}

Tensors convert_gemm_gelu(Builder& builder, const SourceNode& node) {
  Parts add(builder, node);
  const TensorId data = builder.emit(node.name, "MatMul", {node.input(0), node.input(1)});
  return {add("Gelu", {node.has(2) ? add("Add", {data, node.input(2)}) : data})};
}

/// Half of the features gate the other half.
Tensors convert_gated_gelu(Builder& builder, const SourceNode& node) {
  Parts add(builder, node);
  const TensorId biased = add("Add", {node.input(0), node.input(1)});
  const Shape shape = builder.type(biased).shape;
  if (shape.empty() || shape.back() % 2 != 0) fail("{} has no two halves", to_text(shape));
  const Tensors halves = add.split(biased, Shape(2, shape.back() / 2));
  return {builder.emit(node.name, "Mul", {halves[0], add("Gelu", {halves[1]})})};
}

Tensors convert_bias_add(Builder& builder, const SourceNode& node) {
  const TensorId biased = Parts(builder, node)("Add", {node.input(0), node.input(1)});
  return {builder.emit(node.name, "Add", {biased, node.input(2)})};
}

/// GroupNorm, and SkipGroupNorm, which first adds a skip and a bias.
Tensors convert_fused_group_norm(Builder& builder, const SourceNode& node) {
  Parts add(builder, node);
  const bool is_last = node.attributes.flag("channels_last", true);
  TensorId sum = is_last ? builder.channels_first(node.input(0)) : node.input(0);
  const Shape map = builder.type(sum).shape;
  if (map.size() != 4) fail("its input must have 4 dimensions, but is {}", to_text(map));
  for (TensorId term : node.present({3, 4})) {
    if (builder.type(term).rank() != 4) {
      term = add.reshape(term, {-1, map[1], 1, 1});
    } else if (is_last) {
      term = builder.channels_first(term);
    }
    sum = add("Add", {sum, term});
  }
  TensorId data = builder.emit(node.name, "GroupNormalization", {sum, node.input(1), node.input(2)},
                               {{"num_groups", node.attributes.integer("groups")}});
  if (node.attributes.flag("activation")) data = add("Mul", {data, add("Sigmoid", {data})});
  if (!is_last) return {data, sum};
  return {builder.channels_last(data), builder.channels_last(sum)};
}

}  // namespace

void add_composite_converters(Converters& converters) {
  converters["Einsum"] = convert_einsum;
  converters["BiasGelu"] = converters["FastGelu"] = converters["QuickGelu"] = convert_biased_gelu;
  converters["SkipLayerNormalization"] = convert_skip_norm;
  converters["SkipSimplifiedLayerNormalization"] = convert_skip_norm;
  converters["FusedConv"] = converters["FusedGemm"] = convert_fused_layer;
  converters["com.microsoft.FusedMatMul"] = convert_fused_matmul;
  converters["com.microsoft.FusedMatMulActivation"] = convert_fused_matmul;
  converters["com.microsoft.TransposeMatMul"] = convert_fused_matmul;
  converters["com.microsoft.GemmFastGelu"] = convert_gemm_gelu;
  converters["com.microsoft.BiasSplitGelu"] = convert_gated_gelu;
  converters["com.microsoft.BiasAdd"] = convert_bias_add;
  converters["com.microsoft.GroupNorm"] = convert_fused_group_norm;
  converters["com.microsoft.SkipGroupNorm"] = convert_fused_group_norm;
}

}  // namespace npusim
