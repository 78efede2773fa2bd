// LeRobot's vision-language-action policies. Their files name a backbone without its sizes, so
// those stand here. All defaults are those of LeRobot 0.6.1.
#include "core/limits.hpp"
#include "formats/model_config/encoders.hpp"

namespace npusim::model_config {
namespace {

using generative::ActionExpert;
using generative::Stack;

/// Llama's layers.
Stack policy_stack(int64_t width, int64_t layers, generative::Attention attention, int64_t mlp_size,
                   const std::string& activation) {
  attention.rotated = attention.head_size;
  return {width, {{attention, {mlp_size, activation}, 0, layers}}};
}

/// `first_is_width` says in which order the key has the sides.
ImageSize image_size_in(const Keys& keys, const std::string& key, int64_t unit,
                        bool first_is_width) {
  constexpr int64_t longest = 16'384;
  const std::vector<int64_t> sides = keys.counts(key);
  keys.require(sides.size() == 2 && all_of(sides,
                                           [&](int64_t side) {
                                             return side > 0 && side <= longest && side % unit == 0;
                                           }),
               key, fmt::format("two sides that are multiples of {}", unit));
  return {sides[first_is_width ? 0 : 1], sides[first_is_width ? 1 : 0]};
}

/// An empty camera runs on a blank image. A trained policy's file already lists them.
int64_t cameras_in(const Keys& keys) {
  const Keys features = keys.section("input_features");
  int64_t cameras = 0;
  for (const auto& entry : features.json().items())
    cameras += features.section(entry.key()).word("type") == "VISUAL" ? 1 : 0;
  const int64_t empty =
      keys.has("empty_cameras") ? keys.count("empty_cameras", 0, limits::kImages) : 0;
  for (int64_t i = 0; i < empty; ++i)
    cameras += features.has(fmt::format("observation.images.empty_camera_{}", i)) ? 0 : 1;
  if (cameras > limits::kImages)
    fail_at("input_features", "{} cameras are past the limit of {}", cameras, limits::kImages);
  return cameras;
}

ActionExpert expert_of(const Keys& keys, Stack stack, const std::string& steps) {
  return {std::move(stack), keys.count("chunk_size", 1, limits::kTokens),
          keys.count(steps, 1, limits::kTurns), keys.size("max_action_dim"),
          keys.size("max_state_dim")};
}

Stack gemma_stack(const Keys& keys, const std::string& key) {
  const std::string variant = keys.word(key);
  keys.require(variant == "gemma_2b" || variant == "gemma_300m", key, "gemma_2b or gemma_300m");
  const bool is_large = variant == "gemma_2b";
  return policy_stack(is_large ? 2048 : 1024, 18, {8, 1, 256}, is_large ? 16'384 : 4096, "Gelu");
}

LanguageModel pi0_model(Keys keys) {
  keys.add_defaults(R"({"paligemma_variant": "gemma_2b", "action_expert_variant": "gemma_300m",
                        "num_steps": 10, "image_resolution": [224, 224]})");
  LanguageModel model;
  model.vocabulary = 257'152;
  model.decoder = gemma_stack(keys, "paligemma_variant");
  generative::Tower tower{encoder_stack(1152, 27, 16, 4304), 14};
  tower.size = image_size_in(keys, "image_resolution", tower.patch, false);
  tower.learned_positions = tower.patches_of(*tower.size);
  tower.projector_has_bias = true;
  model.tower = tower;
  // Older files have `num_steps`.
  model.expert = expert_of(keys, gemma_stack(keys, "action_expert_variant"),
                           keys.either("num_inference_steps", "num_steps"));
  return model;
}

Stack smolvlm_stack(const Keys& keys) {
  const std::string key = "vlm_model_name";
  const bool is_small = has_part(keys.word(key), "-256M");
  keys.require(
      has_part(keys.word(key), "SmolVLM") && (is_small || has_part(keys.word(key), "-500M")), key,
      "a SmolVLM of 256M or 500M");
  Stack stack = is_small ? policy_stack(576, 30, {9, 3, 64}, 1536, "Swish")
                         : policy_stack(960, 32, {15, 5, 64}, 2560, "Swish");
  int64_t& layers = stack.layers[0].count;
  const int64_t kept = keys.count("num_vlm_layers", -1, INT32_MAX);
  if (kept > 0) layers = std::min(layers, kept);
  return stack;
}

/// It has the backbone's heads. Between its layers that see the actions too, the others see only
/// the prefix.
Stack smolvla_expert(const Keys& keys, const Stack& backbone) {
  const std::string factor = "expert_width_multiplier";
  const int64_t width = saturate(real(backbone.hidden) * keys.amount(factor).value_or(0));
  keys.require(width >= 2 && width <= 16 * backbone.hidden, factor, "a factor above 0, up to 16");
  const int64_t depth = backbone.layer_count();
  const int64_t stated = keys.count("num_expert_layers", -1, depth);
  const int64_t layers = stated > 0 ? stated : depth;
  keys.require(depth % layers == 0, "num_expert_layers",
               fmt::format("a divisor of the backbone's {} layers", depth));
  const int64_t interval = keys.count("self_attn_every_n_layers", -1, INT32_MAX);
  const bool crosses = has_part(keys.word("attention_mode"), "cross");
  Stack stack{width};
  for (int64_t index = 0; index < layers; ++index) {
    auto attention = std::get<generative::Attention>(backbone.layers[0].mixer);
    if (crosses && (interval <= 0 || index * (depth / layers) % interval != 0))
      attention.keys = generative::Attention::Keys::from_the_prefix;
    stack.layers.push_back({attention, {round_up(4 * (2 * width / 3), 256)}, index});
  }
  stack.merge_alike_layers();
  return stack;
}

LanguageModel smolvla_model(Keys keys) {
  keys.add_defaults(R"({"vlm_model_name": "HuggingFaceTB/SmolVLM2-500M-Video-Instruct",
      "num_vlm_layers": 16, "num_expert_layers": -1, "self_attn_every_n_layers": 2,
      "attention_mode": "cross_attn", "expert_width_multiplier": 0.75, "num_steps": 10,
      "resize_imgs_with_padding": [512, 512], "prefix_length": -1})");
  LanguageModel model;
  model.vocabulary = 49'280;
  model.decoder = smolvlm_stack(keys);
  generative::Tower tower{encoder_stack(768, 12, 12, 3072), 16};
  tower.merged = 4;
  tower.learned_positions = 1024;
  tower.size = image_size_in(keys, "resize_imgs_with_padding", tower.patch * tower.merged, true);
  tower.marks = keys.flag("add_image_special_tokens") ? 3 : 0;
  model.tower = tower;
  ActionExpert expert = expert_of(keys, smolvla_expert(keys, model.decoder), "num_steps");
  expert.state_is_in_prefix = true;
  expert.least_prefix = keys.count("prefix_length", -1, limits::kTokens);
  model.expert = expert;
  return model;
}

}  // namespace

bool is_a_policy(const Keys& root) { return !root.has("model_type") && root.has("type"); }

Generation read_policy(const Keys& root) {
  Keys keys = root;
  keys.add_defaults(
      R"({"chunk_size": 50, "max_state_dim": 32, "max_action_dim": 32, "tokenizer_max_length": 48})");
  const std::string type = keys.word("type");
  keys.require(type == "pi0" || type == "smolvla", "type", "the policy pi0 or smolvla");
  Generation asked{type == "pi0" ? pi0_model(keys) : smolvla_model(keys),
                   keys.count("tokenizer_max_length", 1, limits::kTokens), 0};
  LanguageModel& model = asked.model;
  model.family = type;
  model.embedding_size = model.decoder.hidden;
  model.head.kind = LanguageModel::Head::Kind::hidden_states;
  model.unmasked = LanguageModel::Unmasked::all;
  asked.images = cameras_in(keys);
  return asked;
}

}  // namespace npusim::model_config
