// Operators that stand for several primitive ones.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/onnx/converters.hpp"
#include "graph/einsum.hpp"

namespace npusim {
namespace {

/// The parts of an operator that works on heads.
class HeadParts : public Parts {
 public:
  using Parts::Parts;

  /// [batch, tokens, heads × size] as [batch, heads, tokens, size].
  TensorId by_head(TensorId data, std::string_view heads) {
    const int64_t rank = builder_.type(data).rank();
    if (rank == 4) return data;
    if (rank != 3) fail("its inputs must have 3 or 4 dimensions");
    const Shape shape{0, 0, node_.attributes.integer(heads), -1};
    return swap_heads((*this)("Reshape", {data}, {{"shape", shape}}));
  }

  /// Back in the form that the node's first input has.
  TensorId like_input(TensorId data) {
    if (builder_.type(node_.input(0)).rank() == 4) return data;
    return (*this)("Reshape", {swap_heads(data)}, {{"shape", Shape{0, 0, -1}}});
  }

 private:
  TensorId swap_heads(TensorId data) {
    return (*this)("Transpose", {data}, {{"perm", Axes{0, 2, 1, 3}}});
  }
};

Tensors convert_attention(Builder& builder, const SourceNode& node) {
  HeadParts add(builder, node);
  const TensorId query = add.by_head(node.input(0), "q_num_heads");
  const TensorType query_type = builder.type(query);
  Tensors present;
  Tensors repeated;
  for (const size_t operand : {1U, 2U}) {
    TensorId data = add.by_head(node.input(operand), "kv_num_heads");
    if (node.has(operand + 3)) data = add("Concat", {node.input(operand + 3), data}, {{"axis", 2}});
    present.push_back(data);
    const int64_t repeats = query_type.shape[1] / std::max<int64_t>(builder.type(data).shape[1], 1);
    repeated.push_back(repeats > 1 ? add("Tile", {data}, {{"repeats", Shape{1, repeats, 1, 1}}})
                                   : data);
  }
  const TensorId keys = add("Transpose", {repeated[0]}, {{"perm", Axes{0, 1, 3, 2}}});
  const double scale = node.attributes.number("scale", 1 / std::sqrt(real(query_type.shape[3])));
  TensorId scores = add("MatMul", {query, keys});
  scores =
      add("Mul",
          {scores, builder.constant({query_type.data, {}}, {as_element(scale, query_type.data)})});
  if (node.attributes.number("softcap", 0) > 0) scores = add("Tanh", {scores});
  if (node.has(3)) scores = add("Add", {scores, node.input(3)});
  if (node.attributes.flag("is_causal")) scores = add("Trilu", {scores}, {{"upper", 0}});
  const TensorId result = add("MatMul", {add("Softmax", {scores}, {{"axis", -1}}), repeated[1]});
  return {add.like_input(result), present[0], present[1], scores};
}

Tensors convert_rotary_embedding(Builder& builder, const SourceNode& node) {
  HeadParts add(builder, node);
  const TensorId data = add.by_head(node.input(0), "num_heads");
  const int64_t size = builder.type(data).shape[3];
  const int64_t rotated = node.attributes.integer("rotary_embedding_dim", 0);
  if (rotated < 0 || rotated > size) fail("'rotary_embedding_dim' does not fit heads of {}", size);
  const int64_t half = (rotated == 0 ? size : rotated) / 2;
  const auto table = [&](size_t input) {
    const TensorId rows =
        node.has(3) ? add("Gather", {node.input(input), node.input(3)}) : node.input(input);
    return add("Unsqueeze", {rows}, {{"axes", 1}});
  };
  const TensorId cos = table(1);
  const TensorId sin = table(2);
  // Interleaved pairs cost the same as halves, so both forms read alike.
  Tensors parts =
      add.split(data, 2 * half == size ? Shape{half, half} : Shape{half, half, size - 2 * half});
  const TensorId first = add("Sub", {add("Mul", {parts[0], cos}), add("Mul", {parts[1], sin})});
  parts[1] = add("Add", {add("Mul", {parts[0], sin}), add("Mul", {parts[1], cos})});
  parts[0] = first;
  return {add.like_input(add("Concat", parts, {{"axis", -1}}))};
}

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

}  // namespace

void add_composite_converters(Converters& converters) {
  converters["Attention"] = convert_attention;
  converters["RotaryEmbedding"] = convert_rotary_embedding;
  converters["Einsum"] = convert_einsum;
  converters["BiasGelu"] = converters["FastGelu"] = converters["QuickGelu"] = convert_biased_gelu;
  converters["SkipLayerNormalization"] = convert_skip_norm;
  converters["SkipSimplifiedLayerNormalization"] = convert_skip_norm;
  converters["FusedConv"] = converters["FusedGemm"] = convert_fused_layer;
}

}  // namespace npusim
