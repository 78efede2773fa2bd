// A layer: its norms and residuals, and its feed-forward.
#include <fmt/format.h>

#include <array>
#include <functional>

#include "workloads/generative/layers.hpp"

namespace npusim::generative {
namespace {

using Project = std::function<TensorId(const std::string& name, TensorId rows, int64_t outputs)>;

TensorId add_mlp(Writer& add, const FeedForward& part, const std::string& name, TensorId input,
                 int64_t size, const Project& project) {
  const auto clamped = [&](const std::string& projection) {
    const TensorId result = project(name + projection, input, size);
    return part.clamps ? add(name + projection + ".clamp", "Clip", {result}) : result;
  };
  TensorId active =
      add(name + "act_fn", part.activation, {clamped(part.is_gated ? "gate_proj" : "up_proj")});
  if (part.is_gated) active = add(name + "gating", "Mul", {active, clamped("up_proj")});
  return project(name + "down_proj", active, add.width(input));
}

TensorId add_experts(Writer& add, const FeedForward& part, TensorId routed, TensorId input) {
  const TensorId likelihoods =
      add("mlp.router_softmax", "Softmax",
          {add.linear("mlp.router", routed, part.experts, part.experts_have_bias)}, {{"axis", -1}});
  const std::vector<TensorId> best = add.all_of_them("mlp.choose", "TopK", {likelihoods},
                                                     {{"axis", -1}, {"k", part.chosen_experts}});
  const auto project = [&](const std::string& name, TensorId rows, int64_t outputs) {
    const TensorId all = add.weights({part.experts, add.width(rows), outputs});
    const TensorId result = add(name, "ExpertMatMul", {rows, all, best[1]});
    if (!part.experts_have_bias) return result;
    const TensorId bias =
        add(name + ".biases", "Gather", {add.weights({part.experts, outputs}), best[1]});
    return add(name + ".bias", "Add", {result, bias});
  };
  const TensorId results = add_mlp(add, part, "mlp.experts.", input, part.expert_size, project);
  TensorId shares = best[0];
  if (part.norms_each_side) {
    const TensorId scales =
        add("mlp.expert_scales", "Gather", {add.weights({part.experts}), best[1]});
    shares = add("mlp.scaled_shares", "Mul", {shares, scales});
  }
  shares = add("mlp.shares", "Unsqueeze", {shares}, {{"axes", -1}});
  return add("mlp.combine", "ReduceSum", {add("mlp.weigh", "Mul", {results, shares})},
             {{"axes", 2}, {"keepdims", 0}});
}

/// `hidden` is `input` before its norm.
TensorId add_feed_forward(Writer& add, const FeedForward& part, TensorId hidden, TensorId input) {
  if (part.size == 0) return add_experts(add, part, input, input);
  TensorId dense = add_mlp(add, part, "mlp.", input, part.size,
                           [&](const std::string& name, TensorId rows, int64_t outputs) {
                             return add.linear(name, rows, outputs, part.has_bias);
                           });
  if (part.experts == 0) return dense;
  if (part.weighs_its_mlp) {
    const TensorId share = add("mlp.share", "Sigmoid", {add.linear("mlp.share_proj", input, 1)});
    dense = add("mlp.shared", "Mul", {dense, share});
  }
  if (!part.norms_each_side)
    return add("mlp.sum", "Add", {dense, add_experts(add, part, input, input)});
  const TensorId routed = add.norm("mlp.router_norm", hidden);
  const TensorId sparse = add_experts(add, part, routed, add.norm("mlp.experts.norm", hidden));
  return add("mlp.sum", "Add",
             {add.norm("mlp.dense_norm", dense), add.norm("mlp.experts.result_norm", sparse)});
}

/// `hidden` plus what `branch` makes of it, with the stack's norms.
template <typename Branch>
TensorId add_residual(Writer& add, Norms norms, const std::string& name,
                      const std::string& input_norm, TensorId hidden, Branch branch) {
  using Place = Norms::Place;
  const bool norms_last = norms.place == Place::after_the_residual;
  TensorId result = branch(norms_last ? hidden : add.norm(input_norm, hidden, norms));
  if (norms.place == Place::before_and_after)
    result = add.norm(name + "_result_norm", result, norms);
  result = add(name + "_residual", "Add", {hidden, result});
  return norms_last ? add.norm(name + "_result_norm", result, norms) : result;
}

TensorId add_side_input(Writer& add, const Stack& stack, const FeedForward& part, TensorId hidden) {
  const TensorId gate = add("per_layer_act_fn", part.activation,
                            {add.linear("per_layer_input_gate", hidden, stack.side_input)});
  const TensorId own = add.input("per_layer_input", {DataType::f16, add.shape(gate)});
  const TensorId result =
      add.linear("per_layer_projection", add("per_layer_gating", "Mul", {gate, own}), stack.hidden);
  return add("per_layer_residual", "Add", {hidden, add.norm("per_layer_norm", result)});
}

TensorId add_layer(Writer& add, const Stack& stack, const Layers& layers, const Pass& pass,
                   TensorId hidden) {
  hidden = add_residual(add, stack.norms, "attention", "input_layernorm", hidden, [&](TensorId in) {
    return std::visit([&](const auto& part) { return add_mixer(add, part, pass, in); },
                      layers.mixer);
  });
  if (stack.cross_keys > 0)
    hidden = add_residual(
        add, stack.norms, "encoder_attn", "encoder_attn_norm", hidden, [&](TensorId in) {
          return add_cross_attention(add, std::get<Attention>(layers.mixer), stack.cross_keys, in);
        });
  hidden = add_residual(add, stack.norms, "mlp", "mlp_input_norm", hidden, [&](TensorId in) {
    return add_feed_forward(add, layers.feed_forward, hidden, in);
  });
  return stack.side_input > 0 ? add_side_input(add, stack, layers.feed_forward, hidden) : hidden;
}

/// What sets a kind of layer apart in its name, as "window_" does.
std::string label_of(const Layers& layers) {
  constexpr std::array<const char*, std::variant_size_v<Mixer>> mixers{"", "", "linear_", "mamba_",
                                                                       "conv_"};
  return fmt::format("{}{}{}", mixers.at(layers.mixer.index()),
                     layers.window() > 0 ? "window_" : "",
                     layers.feed_forward.experts > 0 ? "expert_" : "");
}

std::string scope_of(const Stack& stack, const Layers& layers) {
  if (stack.layers.size() == 1) return "layers.";
  const bool needs_its_number = any_of(stack.layers, [&](const Layers& other) {
    return &other != &layers && label_of(other) == label_of(layers);
  });
  return fmt::format("{}layers.{}", label_of(layers),
                     needs_its_number ? fmt::format("{}.", layers.first) : "");
}

}  // namespace

TensorId add_layers(Writer& add, const Stack& stack, const Pass& pass, TensorId hidden,
                    const std::string& scope, bool follows_checkpoint) {
  for (const Layers& layers : stack.layers) {
    add.begin_block(scope + scope_of(stack, layers), follows_checkpoint ? &layers.formats : nullptr,
                    layers.count);
    hidden = add_layer(add, stack, layers, pass, hidden);
  }
  return hidden;
}

TensorId add_final_norm(Writer& add, const Stack& stack, TensorId hidden) {
  return stack.has_final_norm ? add.norm("norm", hidden, stack.norms) : hidden;
}

}  // namespace npusim::generative

namespace npusim {

std::vector<Matrix> matrices_of(const generative::Stack& stack, const generative::Layers& layers) {
  const Generation plain{};
  generative::Writer add(plain);
  Step step;
  add.begin_step(step, "");
  add.begin_block("", nullptr);
  generative::add_layer(add, stack, layers, {},
                        add.input("x", {DataType::f32, {1, 1, stack.hidden}}));
  std::vector<Matrix> matrices;
  for (const Node& node : add.graph.nodes()) {
    if (!node.is(Family::matrix_product) && !node.is(Family::experts)) continue;
    if (const std::optional<TensorId> weights = weights_of(add.graph, node))
      matrices.push_back({node.name, weights_per_output(add.graph, node, *weights)});
  }
  return matrices;
}

}  // namespace npusim
