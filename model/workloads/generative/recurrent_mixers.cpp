// The mixers whose state has a fixed size.
#include "workloads/generative/layers.hpp"

namespace npusim::generative {
namespace {

/// A depthwise convolution over each token and those just before it, which are its state.
TensorId convolve_causally(Writer& add, const std::string& name, const Pass& pass, TensorId input,
                           int64_t taps, bool has_bias) {
  const Shape shape = add.shape(input);
  const int64_t held = taps - 1;
  const TensorId fresh = add.transpose(name + ".by_channel", input, {0, 2, 1});
  const bool continues = pass.past > 0 && held > 0;
  TensorId all = fresh;
  if (continues) {
    const TensorId earlier =
        add.state(name + "_state", {DataType::f32, {shape[0], shape[2], held}});
    all = add.join(name + ".append", {earlier, fresh}, 2);
  }
  std::vector operands{all, add.weights({shape[2], 1, taps})};
  if (has_bias) operands.push_back(add.weights({shape[2]}));
  const TensorId result =
      add(name, "Conv", operands, {{"group", shape[2]}, {"pads", Shape{continues ? 0 : held, 0}}});
  // Only a step that renews part of the state needs the old rows again.
  const TensorId source = shape[1] >= held ? fresh : all;
  const int64_t length = add.width(source);
  if (length < held) {
    add.keep(add(name + ".last", "Pad", {source}, {{"pads", Shape{0, 0, held - length, 0, 0, 0}}}));
  } else if (held > 0) {
    add.keep(add(name + ".last", "Slice", {source},
                 {{"axes", 2}, {"starts", length - held}, {"ends", length}}));
  }
  return add.transpose(name + ".by_token", result, {0, 2, 1});
}

/// `operands` are those of a LinearAttention, without its state.
TensorId add_recurrence(Writer& add, const std::string& name, const Pass& pass,
                        std::vector<TensorId> operands, int64_t key_heads, int64_t heads,
                        const std::string& rule) {
  const Shape state{add.shape(operands[0])[0], heads, add.width(operands[0]) / key_heads,
                    add.width(operands[2]) / heads};
  if (pass.past > 0)
    operands.insert(operands.begin() + 3, add.state(name + "_state", {DataType::f32, state}));
  const std::vector<TensorId> results =
      add.all_of_them(name, "LinearAttention", std::move(operands),
                      {{"q_num_heads", key_heads}, {"kv_num_heads", heads}, {"update_rule", rule}});
  add.keep(results[1]);
  return results[0];
}

/// Each head's time step, which is positive.
TensorId add_time_steps(Writer& add, const std::string& name, TensorId raw) {
  return add(name + "dt", "Softplus",
             {add(name + "dt_bias", "Add", {raw, add.weights({add.width(raw)})})});
}

/// The logarithm of what is left of each head's state.
TensorId add_decays(Writer& add, const std::string& name, TensorId time_steps) {
  return add(name + "decay", "Mul", {time_steps, add.weights({add.width(time_steps)})});
}

/// Applies `change` to [sequences, tokens, heads, size].
template <typename Change>
TensorId head_by_head(Writer& add, const std::string& name, TensorId rows, int64_t heads,
                      Change change) {
  const Shape shape = add.shape(rows);
  const TensorId by_head =
      add.reshape(name + ".heads", rows, {shape[0], shape[1], heads, shape[2] / heads});
  return add.reshape(name + ".rows", change(by_head), shape);
}

}  // namespace

TensorId add_mixer(Writer& add, const GatedDeltaNet& part, const Pass& pass, TensorId input) {
  const std::string name = "linear_attn.";
  const int64_t keys = part.key_heads * part.key_size;
  const int64_t values = part.value_heads * part.value_size;
  const TensorId projected = add.linear(name + "in_proj_qkv", input, 2 * keys + values);
  const TensorId mixed = convolve_causally(add, name + "conv1d", pass, projected, part.taps, false);
  std::vector<TensorId> operands =
      add.split(name + "qkv", add(name + "act_fn", "Swish", {mixed}), {keys, keys, values});
  for (const auto& [index, role] : {std::pair(0, "q_norm"), std::pair(1, "k_norm")}) {
    const std::string norm = name + role;
    operands[index] = head_by_head(add, norm, operands[index], part.key_heads, [&](TensorId heads) {
      return add(norm, "LpNormalization", {heads}, {{"axis", -1}});
    });
  }
  operands.push_back(add_decays(
      add, name,
      add_time_steps(add, name, add.linear(name + "in_proj_a", input, part.value_heads))));
  operands.push_back(
      add(name + "beta", "Sigmoid", {add.linear(name + "in_proj_b", input, part.value_heads)}));
  const TensorId read = add_recurrence(add, name + "delta_rule", pass, operands, part.key_heads,
                                       part.value_heads, "gated_delta");
  const TensorId normed =
      head_by_head(add, name + "norm", read, part.value_heads,
                   [&](TensorId heads) { return add.norm(name + "norm", heads); });
  const TensorId gate =
      add(name + "gate", "Swish", {add.linear(name + "in_proj_z", input, values)});
  return add.linear(name + "out_proj", add(name + "gating", "Mul", {normed, gate}),
                    add.width(input));
}

TensorId add_mixer(Writer& add, const Mamba2& part, const Pass& pass, TensorId input) {
  const std::string name = "mamba.";
  const int64_t inner = part.heads * part.head_size;
  const int64_t keys = part.groups * part.state_size;
  const std::vector<TensorId> projected =
      add.split(name + "z_xbc_dt",
                add.linear(name + "in_proj", input, 2 * (inner + keys) + part.heads, part.has_bias),
                {inner, inner + 2 * keys, part.heads});
  const TensorId mixed = convolve_causally(add, name + "conv1d", pass, projected[1], part.taps,
                                           part.convolution_has_bias);
  const std::vector<TensorId> xbc =
      add.split(name + "xbc", add(name + "act_fn", "Swish", {mixed}), {inner, keys, keys});
  const auto times = [&](const std::string& product, TensorId of_each_head) {
    return head_by_head(add, product, xbc[0], part.heads, [&](TensorId heads) {
      return add(product, "Mul", {heads, of_each_head});
    });
  };
  const TensorId steps = add_time_steps(add, name, projected[2]);
  const TensorId value =
      times(name + "x_dt", add(name + "dt_by_head", "Unsqueeze", {steps}, {{"axes", -1}}));
  // C reads the state and B writes it, as a query and a key do.
  const TensorId read =
      add_recurrence(add, name + "ssm", pass, {xbc[2], xbc[1], value, add_decays(add, name, steps)},
                     part.groups, part.heads, "gated");
  const TensorId sum =
      add(name + "skip", "Add", {read, times(name + "x_d", add.weights({part.heads, 1}))});
  const TensorId gated =
      add(name + "gating", "Mul", {sum, add(name + "gate", "Swish", {projected[0]})});
  return add.linear(name + "out_proj", add.norm(name + "norm", gated), add.width(input),
                    part.has_bias);
}

TensorId add_mixer(Writer& add, const ShortConvolution& part, const Pass& pass, TensorId input) {
  const int64_t width = add.width(input);
  const std::vector<TensorId> bcx = add.split(
      "conv.bcx", add.linear("conv.in_proj", input, 3 * width, part.has_bias), Shape(3, width));
  const TensorId mixed =
      convolve_causally(add, "conv.conv", pass, add("conv.in_gate", "Mul", {bcx[0], bcx[2]}),
                        part.taps, part.has_bias);
  return add.linear("conv.out_proj", add("conv.out_gate", "Mul", {bcx[1], mixed}), width,
                    part.has_bias);
}

}  // namespace npusim::generative
