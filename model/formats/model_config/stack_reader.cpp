// Reads the parts of a decoder's layers. Each part knows its own keys, and a family only chooses
// among the parts.
#include "core/limits.hpp"
#include "formats/model_config/family_keys.hpp"

namespace npusim::model_config {
namespace {

using namespace generative;

enum class LayerType { full, windowed, recurrent };

class StackReader {
 public:
  explicit StackReader(const FamilyKeys& keys)
      : keys_(keys),
        family_(keys.family),
        hidden_(size("hidden_size")),
        count_(keys.count(keys.spelled("num_hidden_layers"), 1, kMostLayers)),
        types_(keys.list("layer_types")),
        rotations_(keys.obeys_common("no_rope_layer_interval") ? keys.counts("no_rope_layers")
                                                               : std::vector<int64_t>{}) {
    if (!types_.empty() && count_of(types_) < count_)
      fail_at("layer_types", "it lists {} of the {} layers", types_.size(), count_);
    keys_.require(rotations_.empty() || count_of(rotations_) >= count_, "no_rope_layers",
                  fmt::format("an entry for each of the {} layers", count_));
  }

  Stack read() const {
    Stack stack{hidden_};
    stack.norms.centres = family_.has(kClassicLayers);
    if (family_.has(kResultNorms)) stack.norms.place = Norms::Place::before_and_after;
    if (keys_.obeys("do_layer_norm_before")) {
      const bool before = keys_.flag("do_layer_norm_before");
      if (!before) stack.norms.place = Norms::Place::after_the_residual;
      stack.norms.have_weights = keys_.flag("layer_norm_elementwise_affine", true);
      stack.has_final_norm = before && !keys_.flag("_remove_final_layer_norm");
    }
    stack.side_input = optional_count("hidden_size_per_layer_input", kLargest);
    for (int64_t layer = 0; layer < count_; ++layer)
      stack.layers.push_back({mixer_of(layer), feed_forward_of(layer), layer});
    return stack;
  }

 private:
  static constexpr int64_t kMostLayers = 4096;
  static constexpr int64_t kLargest = 65'536;

  int64_t size(const std::string& key) const { return keys_.size(keys_.spelled(key)); }
  /// 0 where the family or the file lacks the key.
  int64_t optional_count(const std::string& key, int64_t most) const {
    return keys_.obeys(key) && keys_.has(key) ? keys_.count(key, 0, most) : 0;
  }
  bool has_classic_biases() const {
    return family_.has(kClassicLayers) &&
           (!keys_.obeys("enable_bias") || keys_.flag("enable_bias"));
  }

  LayerType type_of(int64_t layer) const {
    if (family_.has(kGlobalLayers) && layer == count_ - 1) return LayerType::full;
    if (types_.empty()) {
      if (is_recurrent_by_default(layer)) return LayerType::recurrent;
      return may_have_windows() && has_window_by_default(layer) ? LayerType::windowed
                                                                : LayerType::full;
    }
    const Json& type = types_[layer];
    if (type == "full_attention" || (type == "attention" && family_.has(kMamba)))
      return LayerType::full;
    if (type == "sliding_attention")
      return may_have_windows() ? LayerType::windowed : LayerType::full;
    if ((type == "linear_attention" && (family_.has(kDeltaNet) || family_.has(kMamba))) ||
        (type == "mamba" && family_.has(kMamba)) ||
        (type == "conv" && family_.has(kShortConvolution)))
      return LayerType::recurrent;
    fail_at("layer_types", "layer {} is {}, which {} has no part for", layer, quote(type.dump()),
            family_.name);
  }

  bool is_recurrent_by_default(int64_t layer) const {
    if (family_.has(kDeltaNet)) return (layer + 1) % keys_.size("full_attention_interval") != 0;
    if (family_.has(kShortConvolution))
      return keys_.has("full_attn_idxs") && !contains(keys_.counts("full_attn_idxs"), layer);
    return family_.has(kMamba);
  }

  bool may_have_windows() const {
    return keys_.has("sliding_window") && keys_.flag("use_sliding_window", true);
  }

  bool has_window_by_default(int64_t layer) const {
    const std::string pattern = keys_.either("sliding_window_pattern", "_sliding_window_pattern");
    if (family_.has(kPatternOfWindows) || (keys_.is_foreign && keys_.has(pattern)))
      return (layer + 1) % keys_.size(pattern) != 0;
    if (family_.has(kLaterWindows))
      return layer >= keys_.count("max_window_layers", 0, limits::kRepetitions);
    return family_.has(kWindowsWithoutRotary) ? !rotates(layer) : family_.has(kAllWindows);
  }

  bool rotates(int64_t layer) const {
    if (keys_.obeys("position_embedding_type"))
      return keys_.word("position_embedding_type") == "rope";
    if (family_.has(kClassicLayers)) return false;
    // Despite its name, `no_rope_layers` has a 1 for each layer that has the rotary embedding.
    if (!rotations_.empty()) return rotations_[layer] != 0;
    return !keys_.obeys_common("no_rope_layer_interval") ||
           (layer + 1) % keys_.size("no_rope_layer_interval", count_ + 1) != 0;
  }

  bool shares_a_cache(int64_t layer) const {
    return layer >= count_ - optional_count("num_kv_shared_layers", count_ - 1);
  }

  Mixer mixer_of(int64_t layer) const {
    const LayerType type = type_of(layer);
    if (type != LayerType::recurrent)
      return family_.has(kLatentAttention) ? Mixer(latent_attention()) : attention(layer, type);
    if (family_.has(kDeltaNet)) return delta_net();
    if (family_.has(kMamba)) return mamba();
    return ShortConvolution{size("conv_L_cache"), keys_.flag("conv_bias")};
  }

  Attention attention(int64_t layer, LayerType type) const {
    Attention part;
    read_heads(part, layer, type);
    part.rotated = rotates(layer) ? rotated_of(part.head_size, type) : 0;
    part.window = type == LayerType::windowed ? size("sliding_window") : 0;
    const bool obeys_bias =
        keys_.obeys("attention_bias") || (keys_.is_foreign && !family_.has(kQkvBias));
    if (family_.has(kQkvBias) || keys_.foreign_flag("qkv_bias") ||
        keys_.foreign_flag("use_qkv_bias"))
      part.biases = Attention::Biases::inputs;
    if (has_classic_biases() || (obeys_bias && keys_.flag("attention_bias")))
      part.biases = Attention::Biases::all;
    part.norms_heads = family_.has(kHeadNorms) || keys_.foreign_flag("use_qk_norm") ||
                       keys_.foreign_flag("qk_layernorm");
    part.norms_values = family_.has(kGlobalLayers);
    part.caps_scores =
        keys_.obeys_common("attn_logit_softcapping") && keys_.has("attn_logit_softcapping");
    part.gates_output = family_.has(kOutputGate);
    part.has_sinks = family_.has(kSinks);
    if (shares_a_cache(layer)) {
      const auto has_the_cache = [&](int64_t other) {
        return !shares_a_cache(other) && type_of(other) == type;
      };
      keys_.require(any_of(sequence<int64_t>(0, layer), has_the_cache), "num_kv_shared_layers",
                    "a count that leaves one layer of each type its own cache");
      part.keys = Attention::Keys::of_another_layer;
    }
    return part;
  }

  void read_heads(Attention& part, int64_t layer, LayerType type) const {
    part.heads = size("num_attention_heads");
    part.key_heads = keys_.size("num_key_value_heads", part.heads);
    keys_.require(keys_.has("head_dim") || hidden_ % part.heads == 0, keys_.spelled("hidden_size"),
                  fmt::format("a multiple of the {} heads, as there is no 'head_dim'", part.heads));
    part.head_size = keys_.size("head_dim", hidden_ / part.heads);
    if (family_.has(kGlobalLayers)) read_heads_of_a_layer(part, layer, type);
    keys_.require(part.heads % part.key_heads == 0, "num_key_value_heads",
                  fmt::format("a divisor of the {} heads", part.heads));
  }

  /// Newer files list each layer that differs, under its number with leading zeros.
  void read_heads_of_a_layer(Attention& part, int64_t layer, LayerType type) const {
    const bool shares_keys = type == LayerType::full && keys_.flag("attention_k_eq_v");
    if (shares_keys) part.keys = Attention::Keys::also_values;
    if (!keys_.json().contains("per_layer_config")) {
      if (type == LayerType::full) part.head_size = size("global_head_dim");
      if (shares_keys) part.key_heads = keys_.size("num_global_key_value_heads", part.key_heads);
      return;
    }
    const Keys all = keys_.section("per_layer_config");
    for (const auto& entry : all.json().items()) {
      if (parse_integer(entry.key()) != layer) continue;
      const Keys own = all.section(entry.key());
      for (const auto& key : own.json().items())
        own.require(key.key() == "head_dim" || key.key() == "num_key_value_heads", key.key(),
                    "only head_dim and num_key_value_heads for a single layer");
      part.head_size = own.size("head_dim", part.head_size);
      part.key_heads = own.size("num_key_value_heads", part.key_heads);
    }
  }

  int64_t rotated_of(int64_t head_size, LayerType type) const {
    const std::string factor = "partial_rotary_factor";
    const Keys rope = keys_.section("rope_parameters");
    double share = (rope.has(factor) ? rope : keys_).share(factor);
    if (family_.has(kGlobalLayers) && type == LayerType::full) {
      constexpr double usual = 0.25;
      share = rope.has("full_attention") ? rope.section("full_attention").share(factor) : usual;
    }
    const int64_t rotated = saturate(real(head_size) * share) / 2 * 2;
    if (rotated == 0)
      fail("heads of {} leave no pair of elements to rotate", counted(head_size, "element"));
    return rotated;
  }

  LatentAttention latent_attention() const {
    const int64_t heads = size("num_attention_heads");
    keys_.require(size("qk_rope_head_dim") % 2 == 0, "qk_rope_head_dim", "an even number");
    return {heads,
            keys_.size("q_lora_rank", 0),
            size("kv_lora_rank"),
            size("qk_nope_head_dim"),
            size("qk_rope_head_dim"),
            keys_.size("v_head_dim", std::max<int64_t>(hidden_ / heads, 1)),
            keys_.flag("attention_bias")};
  }

  GatedDeltaNet delta_net() const {
    const GatedDeltaNet part{size("linear_num_key_heads"), size("linear_key_head_dim"),
                             size("linear_num_value_heads"), size("linear_value_head_dim"),
                             size("linear_conv_kernel_dim")};
    keys_.require(part.value_heads % part.key_heads == 0, "linear_num_key_heads",
                  fmt::format("a divisor of the {} heads of values", part.value_heads));
    return part;
  }

  Mamba2 mamba() const {
    const int64_t inner = size("mamba_expand") * hidden_;
    const int64_t heads = size("mamba_n_heads");
    keys_.require(inner % heads == 0, "mamba_n_heads",
                  fmt::format("a divisor of the {} inner channels", inner));
    keys_.require(heads % size("mamba_n_groups") == 0, "mamba_n_groups",
                  fmt::format("a divisor of the {} heads", heads));
    return {heads,
            inner / heads,
            size("mamba_n_groups"),
            size("mamba_d_state"),
            size("mamba_d_conv"),
            keys_.flag("mamba_conv_bias"),
            keys_.flag("mamba_proj_bias")};
  }

  FeedForward feed_forward_of(int64_t layer) const {
    FeedForward part;
    part.activation = activation_in(
        keys_, keys_.either("hidden_activation", keys_.spelled("hidden_act")), "silu");
    part.is_gated = !family_.has(kClassicLayers);
    part.has_bias =
        has_classic_biases() || (keys_.obeys_common("mlp_bias") && keys_.flag("mlp_bias"));
    read_experts(part, layer);
    if (part.experts == 0 || family_.has(kMlpBesideExperts)) part.size = mlp_size(layer);
    return part;
  }

  int64_t mlp_size(int64_t layer) const {
    if (keys_.obeys("n_inner")) return keys_.size("n_inner", 4 * hidden_);
    const int64_t stated = size("intermediate_size");
    if (shares_a_cache(layer) && keys_.flag("use_double_wide_mlp")) return 2 * stated;
    if (!keys_.obeys("block_auto_adjust_ff_dim") || !keys_.flag("block_auto_adjust_ff_dim"))
      return stated;
    const int64_t adjusted = std::max<int64_t>(2 * stated / 3, 1);
    const std::string factor = "block_ffn_dim_multiplier";
    if (!keys_.has(factor)) return adjusted;
    const double width = real(adjusted) * keys_.amount(factor).value_or(0);
    keys_.require(width >= 1 && width < real(INT32_MAX), factor, "a factor that leaves a width");
    return round_up(saturate(width), size("block_multiple_of"));
  }

  bool is_dense(int64_t layer) const {
    if (keys_.obeys("enable_moe_block")) return !keys_.flag("enable_moe_block");
    if (!keys_.obeys("decoder_sparse_step"))
      return layer < optional_count("first_k_dense_replace", kMostLayers);
    return (layer + 1) % keys_.size("decoder_sparse_step", 1) != 0 ||
           contains(keys_.counts("mlp_only_layers"), layer);
  }

  void read_experts(FeedForward& part, int64_t layer) const {
    if (!keys_.obeys("num_experts_per_tok")) {
      if (keys_.has("num_experts_per_tok"))
        fail("it has 'num_experts_per_tok', and {} has no experts; the family qwen3_moe has",
             family_.name);
      return;
    }
    if (is_dense(layer)) return;
    const std::string count = keys_.is_foreign || keys_.obeys("decoder_sparse_step")
                                  ? keys_.either("num_local_experts", keys_.spelled("num_experts"))
                                  : keys_.spelled("num_experts");
    part.experts = keys_.count(count, 0, kLargest);
    if (part.experts == 0) return;
    part.chosen_experts = keys_.count(keys_.spelled("num_experts_per_tok"), 1, part.experts);
    const std::string width = keys_.spelled("moe_intermediate_size");
    part.expert_size =
        keys_.size(keys_.is_foreign ? keys_.either(width, "intermediate_size") : width);
    part.experts_have_bias = part.clamps = family_.has(kBiasedClampedExperts);
    part.norms_each_side = keys_.obeys("enable_moe_block");
    part.weighs_its_mlp = keys_.obeys("shared_expert_intermediate_size");
    part.size = part.weighs_its_mlp
                    ? size("shared_expert_intermediate_size")
                    : part.expert_size * optional_count("n_shared_experts", kLargest);
  }

  const FamilyKeys& keys_;
  const DecoderFamily& family_;
  const int64_t hidden_;
  const int64_t count_;
  const Json types_;
  const std::vector<int64_t> rotations_;
};

}  // namespace

generative::Stack read_stack(const FamilyKeys& keys) { return StackReader(keys).read(); }

}  // namespace npusim::model_config
