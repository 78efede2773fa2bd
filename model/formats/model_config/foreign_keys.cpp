#include "formats/model_config/foreign_keys.hpp"

namespace npusim::model_config {
namespace {

/// Words that mark a key as one of structure, gathered from the decoders of transformers 5.17.
constexpr std::string_view kWordsOfStructure =
    // Experts, and MLPs that differ from layer to layer.
    "expert experts moe shared dense double_wide intermediate_size_mlp mlp_layer_types "
    // Layers that are not attention.
    "mamba ssm linear conv conv1d lru hybrid block_types block_type attn_layer attn_idxs "
    // Other kinds of attention.
    "lora_rank head_dim global swa local_attention local_layer window_size attention_chunk "
    "k_eq_v index_topk cross_attention multi_query num_kv_heads num_query_groups kv_channels "
    "heads_per_layer rotary_dim rotary_pct alibi prefix_lm "
    // Other paths between the layers.
    "hidden_size_per_layer per_layer_config altup laurel hc_mult cycles parallel_residual "
    "parallel_attn post_norm encoder_decoder bias";

bool is_of_structure(const std::string& key) {
  const std::string padded = "_" + lower(key) + "_";
  return !has_part(padded, "_theta_") &&
         any_of(split(kWordsOfStructure, ' '),
                [&](std::string_view word) { return has_part(padded, fmt::format("_{}_", word)); });
}

/// A fraction is a scale or a coefficient of the loss, and never a size.
bool asks_for_something(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number()) return value.is_number_integer() && value != 0;
  return !value.empty();
}

bool is_modelled(const std::string& key, const Json& value, const FamilyKeys& keys,
                 const LanguageModel& model) {
  const auto some_attention_has = [&](int64_t generative::Attention::*size) {
    return any_of(model.decoder.layers, [&](const generative::Layers& layers) {
      const auto* attention = std::get_if<generative::Attention>(&layers.mixer);
      return attention != nullptr && value == attention->*size;
    });
  };
  if (keys.obeys(key)) return true;
  if (ends_with(key, "head_dim") || key == "kv_channels")
    return some_attention_has(&generative::Attention::head_size);
  if (key == "rotary_dim") return some_attention_has(&generative::Attention::rotated);
  if (key == "num_query_groups" || ends_with(key, "kv_heads") || ends_with(key, "key_value_heads"))
    return some_attention_has(&generative::Attention::key_heads);
  if (contains(
          split("num_experts num_local_experts num_experts_per_tok moe_intermediate_size", ' '),
          key))
    return model.has_experts();
  return contains(split("attention_bias mlp_bias qkv_bias use_qkv_bias", ' '), key);
}

bool loses_its_window(const Keys& stated, const LanguageModel& model) {
  if (!stated.has("sliding_window") || !stated.flag("use_sliding_window", true) ||
      any_of(model.decoder.layers, [](const auto& layers) { return layers.window() > 0; }))
    return false;
  if (stated.has("layer_types"))
    return contains(stated.list("layer_types"), Json("sliding_attention"));
  return !stated.has("max_window_layers") ||
         stated.count("max_window_layers", 0, INT32_MAX) < model.decoder.layer_count();
}

}  // namespace

void refuse_foreign_structure(const Keys& stated, const FamilyKeys& keys,
                              const LanguageModel& model) {
  constexpr size_t most_listed = 8;
  std::vector<std::string> lost;
  if (loses_its_window(stated, model)) lost.push_back(quote("sliding_window"));
  for (const auto& [key, value] : stated.json().items()) {
    if (lost.size() < most_listed && asks_for_something(value) && is_of_structure(key) &&
        !is_modelled(key, value, keys, model))
      lost.push_back(quote(key));
  }
  if (!lost.empty())
    fail_at("--family", "{} has no part for {}, so it would time another model than the file's",
            model.family, join(lost, ", "));
}

}  // namespace npusim::model_config
