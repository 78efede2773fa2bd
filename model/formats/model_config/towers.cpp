#include "formats/model_config/encoders.hpp"
#include "formats/model_config/family_keys.hpp"

// All defaults are those of transformers 5.17.
namespace npusim::model_config {
namespace {

using generative::Attention;
using generative::Layers;
using generative::Tower;

constexpr int64_t kMostTowerLayers = 4096;
constexpr int64_t kLargestPatch = 1024;

void read_layers(Tower& tower, const Keys& keys, const std::string& width, const std::string& depth,
                 const std::string& heads, int64_t mlp_size) {
  keys.require(keys.size(width) % keys.size(heads) == 0, width,
               fmt::format("a multiple of the {} heads", keys.size(heads)));
  tower.stack = encoder_stack(keys.size(width), keys.count(depth, 1, kMostTowerLayers),
                              keys.size(heads), mlp_size);
  tower.stack.layers[0].feed_forward.activation =
      activation_in(keys, "hidden_act", "gelu_pytorch_tanh");
  tower.patch = keys.count("patch_size", 1, kLargestPatch);
}

Tower siglip_tower(const Keys& keys) {
  Tower tower;
  read_layers(tower, keys, "hidden_size", "num_hidden_layers", "num_attention_heads",
              keys.size("intermediate_size"));
  tower.channels = keys.size("num_channels", 3);
  constexpr int64_t largest_side = 16'384;
  const int64_t side = keys.count("image_size", tower.patch, largest_side);
  tower.size = {side, side};
  tower.learned_positions = tower.patches_of(*tower.size);
  return tower;
}

Tower paligemma_tower(const Keys& /*root*/, const Keys& keys) {
  Tower tower = siglip_tower(keys);
  tower.projector_has_bias = true;
  return tower;
}

Tower gemma3_tower(const Keys& root, const Keys& keys) {
  constexpr int64_t usual_tokens = 256;
  Tower tower = siglip_tower(keys);
  const int64_t side = saturate(std::sqrt(real(root.size("mm_tokens_per_image", usual_tokens))));
  tower.merged = tower.size.value().width / tower.patch / side;
  root.require(tower.merged > 0, "mm_tokens_per_image",
               "no more tokens than the image has patches");
  tower.projector = Tower::Projector::pooled;
  return tower;
}

Tower idefics_tower(const Keys& root, const Keys& keys) {
  Tower tower = siglip_tower(keys);
  tower.merged = root.size("scale_factor", 2);
  const int64_t patches = tower.size.value().width / tower.patch;
  root.require(patches % tower.merged == 0, "scale_factor",
               fmt::format("a divisor of the {} patches along a side", patches));
  return tower;
}

/// Its images have any size, and its patches rotate by their row and their column.
Tower qwen_tower(const Keys& keys, const std::string& width, int64_t mlp_size) {
  Tower tower;
  read_layers(tower, keys, width, "depth", "num_heads", mlp_size);
  auto& attention = std::get<Attention>(tower.stack.layers[0].mixer);
  attention.rotated = attention.head_size / 2 * 2;
  tower.channels = keys.count("in_channels", 1, kLargestPatch) *
                   keys.count("temporal_patch_size", 1, kLargestPatch);
  tower.merged = keys.count("spatial_merge_size", 1, kLargestPatch);
  tower.projector = Tower::Projector::mlp;
  return tower;
}

Tower qwen2_tower(const Keys& /*root*/, const Keys& keys) {
  Tower tower = qwen_tower(keys, "embed_dim", keys.size("embed_dim") * keys.size("mlp_ratio"));
  tower.patches_have_bias = false;
  return tower;
}

Tower qwen2_5_tower(const Keys& /*root*/, const Keys& keys) {
  Tower tower = qwen_tower(keys, "hidden_size", keys.size("intermediate_size"));
  tower.patches_have_bias = false;
  tower.stack.norms.centres = false;
  Layers layer = tower.stack.layers[0];
  layer.feed_forward.is_gated = true;
  const int64_t side = keys.size("window_size") / tower.merged / tower.patch * tower.merged;
  keys.require(side > 0, "window_size", "room for a token's patches");
  const std::vector<int64_t> full = keys.counts("fullatt_block_indexes");
  tower.stack.layers = mapped(sequence<int64_t>(0, layer.count), [&](int64_t index) {
    Layers own{layer.mixer, layer.feed_forward, index};
    std::get<Attention>(own.mixer).window = contains(full, index) ? 0 : side;
    return own;
  });
  tower.stack.merge_alike_layers();
  return tower;
}

Tower qwen3_5_tower(const Keys& /*root*/, const Keys& keys) {
  Tower tower = qwen_tower(keys, "hidden_size", keys.size("intermediate_size"));
  tower.learned_positions = keys.size("num_position_embeddings");
  return tower;
}

Tower qwen3_tower(const Keys& root, const Keys& keys) {
  Tower tower = qwen3_5_tower(root, keys);
  tower.deep_projectors = count_of(keys.counts("deepstack_visual_indexes"));
  keys.require(tower.deep_projectors <= tower.stack.layer_count(), "deepstack_visual_indexes",
               "no more entries than the tower has layers");
  return tower;
}

struct TowerFamily {
  std::string_view types;  ///< Of the outer model, separated by spaces.
  Tower (*read)(const Keys& root, const Keys& keys);
  std::string_view defaults;
};

constexpr std::string_view kSiglipDefaults =
    R"({"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12,
        "num_attention_heads": 12, "image_size": 224, "patch_size": 16})";
constexpr std::string_view kQwen3Defaults =
    R"({"depth": 27, "hidden_size": 1152, "intermediate_size": 4304, "num_heads": 16,
        "in_channels": 3, "patch_size": 16, "spatial_merge_size": 2, "temporal_patch_size": 2,
        "num_position_embeddings": 2304, "deepstack_visual_indexes": [8, 16, 24]})";

constexpr TowerFamily kTowerFamilies[] = {
    {"paligemma", paligemma_tower, kSiglipDefaults},
    {"gemma3", gemma3_tower, kSiglipDefaults},
    {"idefics3 smolvlm", idefics_tower,
     R"({"hidden_size": 1152, "intermediate_size": 3072, "num_hidden_layers": 12,
         "num_attention_heads": 16, "image_size": 224, "patch_size": 32})"},
    {"qwen2_vl", qwen2_tower,
     R"({"depth": 32, "embed_dim": 1280, "mlp_ratio": 4, "num_heads": 16, "in_channels": 3,
         "patch_size": 14, "spatial_merge_size": 2, "temporal_patch_size": 2})"},
    {"qwen2_5_vl", qwen2_5_tower,
     R"({"depth": 32, "hidden_size": 3584, "intermediate_size": 3420, "num_heads": 16,
         "hidden_act": "silu", "in_channels": 3, "patch_size": 14, "spatial_merge_size": 2,
         "temporal_patch_size": 2, "window_size": 112, "fullatt_block_indexes": [7, 15, 23, 31]})"},
    {"qwen3_vl qwen3_vl_moe", qwen3_tower, kQwen3Defaults},
    {"qwen3_5 qwen3_5_moe", qwen3_5_tower, kQwen3Defaults}};

Tower tower_of(const Keys& root, const std::string& type) {
  for (const TowerFamily& family : kTowerFamilies) {
    if (!contains(split(family.types, ' '), lower(type))) continue;
    if (!root.has("vision_config")) fail_at("vision_config", "it is missing");
    Keys keys = root.section("vision_config");
    keys.add_defaults(family.defaults);
    return family.read(root, keys);
  }
  const auto types = [](const TowerFamily& family) {
    return fmt::format("{}", fmt::join(split(family.types, ' '), ", "));
  };
  fail("the tower of {} is not modelled; those of {} are", quote(type),
       join(mapped(kTowerFamilies, types), ", "));
}

}  // namespace

generative::Stack encoder_stack(int64_t width, int64_t layers, int64_t heads, int64_t mlp_size) {
  Attention attention{heads, heads, width / heads};
  attention.biases = Attention::Biases::all;
  return {width, {{attention, {mlp_size, "Gelu", false, true}, 0, layers}}, {true}};
}

void read_tower(const Keys& root, const std::string& type, LanguageModel& model) {
  try {
    model.tower = tower_of(root, type);
  } catch (const InputError& error) {
    // Its text still runs alone.
    model.lack_of_a_tower = error.diagnostic();
  }
}

}  // namespace npusim::model_config
