// The mixers with a state of fixed size, in opset 27 and in the domain com.microsoft, and the gates
// that ONNX Runtime fuses around them.
#include "core/errors.hpp"
#include "formats/onnx/converters.hpp"

namespace npusim {
namespace {

void refuse_a_window_of_states(const SourceNode& node) {
  if (node.attributes.integer("state_window", 0) != 0)
    fail("a 'state_window' is for speculative decoding, which is not modelled");
}

/// It stays with the chip, if it is an input or an output of the graph.
TensorId as_state(Builder& builder, TensorId tensor) {
  if (!builder.graph().tensor(tensor).is_constant()) builder.graph().mark_state(tensor);
  return tensor;
}

Tensors convert_linear_attention(Builder& builder, const SourceNode& node) {
  refuse_a_window_of_states(node);
  const std::string_view rule =
      node.attributes.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  Tensors inputs{node.input(0), node.input(1), node.input(2)};
  // A constant state is the zeros with which a sequence begins.
  if (node.has(3) && !builder.graph().tensor(node.input(3)).is_constant())
    inputs.push_back(as_state(builder, node.input(3)));
  if (rule == "gated_delta" || rule == "gated") inputs.push_back(node.input(4));
  if (rule == "gated_delta" || rule == "delta") inputs.push_back(node.input(5));
  const Tensors results = builder.emit(node.name, "LinearAttention", inputs,
                                       {{"q_num_heads", node.attributes.integer("q_num_heads")},
                                        {"kv_num_heads", node.attributes.integer("kv_num_heads")},
                                        {"update_rule", std::string(rule)}},
                                       2);
  return {results[0], as_state(builder, results[1])};
}

Tensors convert_causal_convolution(Builder& builder, const SourceNode& node) {
  refuse_a_window_of_states(node);
  Parts add(builder, node);
  if (node.attributes.integer("ndim", 1) != 1 || builder.type(node.input(0)).rank() != 3 ||
      builder.type(node.input(1)).rank() != 3)
    fail("only a convolution along one axis is supported, with an input and weights of rank 3");
  const auto turned = [&](TensorId data) {
    return node.attributes.flag("channels_last") ? add.transpose(data, {0, 2, 1}) : data;
  };
  const TensorId fresh = turned(node.input(0));
  const Shape shape = builder.type(fresh).shape;
  const int64_t dilation = node.attributes.integer("dilation", 1);
  const int64_t held = checked_mul(builder.type(node.input(1)).shape[2] - 1, dilation);
  if (held <= 0) fail("it needs at least two taps, as it would otherwise have no state");
  const bool continues = node.has(3);
  TensorId all = fresh;
  if (continues) {
    const TensorId earlier = turned(as_state(builder, node.input(3)));
    if (const Shape wanted{shape[0], shape[1], held}; builder.type(earlier).shape != wanted)
      fail("its 'past_state' is {}, but must be {}", to_text(builder.type(earlier).shape),
           to_text(wanted));
    all = add("Concat", {earlier, fresh}, {{"axis", 2}});
  }
  Tensors operands{all, node.input(1)};
  if (node.has(2)) operands.push_back(node.input(2));
  TensorId result =
      add("Conv", operands,
          {{"group", shape[1]}, {"dilations", dilation}, {"pads", Shape{continues ? 0 : held, 0}}});
  if (node.attributes.choice("activation", {"none", "silu", "swish"}) != "none")
    result = add("Swish", {result});

  const TensorId source = shape[2] >= held ? fresh : all;
  const int64_t length = builder.type(source).shape[2];
  const TensorId last =
      length < held
          ? add("Pad", {source}, {{"pads", Shape{0, 0, held - length, 0, 0, 0}}})
          : add("Slice", {source}, {{"axes", 2}, {"starts", length - held}, {"ends", length}});
  return {turned(result), as_state(builder, turned(last))};
}

Tensors convert_linear_attention_gate(Builder& builder, const SourceNode& node) {
  Parts add(builder, node);
  const TensorId steps = add("Softplus", {add("Add", {node.input(0), node.input(1)})});
  Tensors results{add("Mul", {steps, node.input(2)})};
  if (node.has(3)) results.push_back(add("Sigmoid", {node.input(3)}));
  return results;
}

/// The scale has the size of a head, and each head is normed by itself.
Tensors convert_gated_norm(Builder& builder, const SourceNode& node) {
  Parts add(builder, node);
  const Shape shape = builder.type(node.input(0)).shape;
  const int64_t size = builder.type(node.input(1)).elements();
  if (shape.empty() || size == 0 || shape.back() % size != 0)
    fail("its scale has {} elements, which do not divide the last axis of {}", size,
         to_text(shape));
  Shape by_head = shape;
  by_head.back() /= size;
  by_head.push_back(size);
  const TensorId normed =
      add("RMSNormalization", {add.reshape(node.input(0), by_head), node.input(1)}, {{"axis", -1}});
  return {add("Mul", {add.reshape(normed, shape), add("Swish", {node.input(2)})})};
}

Tensors convert_gated_sum(Builder& builder, const SourceNode& node) {
  Parts add(builder, node);
  return {add("Add", {node.input(0), add("Mul", {node.input(1), node.input(2)})})};
}

}  // namespace

void add_linear_attention_converters(Converters& converters) {
  converters["LinearAttention"] = convert_linear_attention;
  converters["CausalConvWithState"] = convert_causal_convolution;
  converters["com.microsoft.LinearAttentionGate"] = convert_linear_attention_gate;
  converters["com.microsoft.GatedRMSNorm"] = convert_gated_norm;
  converters["com.microsoft.GatedAdd"] = convert_gated_sum;
}

}  // namespace npusim
