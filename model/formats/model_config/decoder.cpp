#include "formats/model_config/decoder.hpp"

#include "core/limits.hpp"
#include "formats/model_config/families.hpp"
#include "formats/model_config/foreign_keys.hpp"

namespace npusim::model_config {
namespace {

using Head = LanguageModel::Head;

const DecoderFamily& choose_family(const std::string& type,
                                   const std::optional<std::string>& asked) {
  if (!asked && type.empty())
    fail("this is not a language model's config.json: it has no 'model_type'");
  const DecoderFamily* family = find_family(asked ? trim(*asked) : type);
  if (family != nullptr) return *family;
  if (asked) fail_at("--family", "expected one of {}, not {}", family_names(), quote(*asked));
  fail_at("model_type",
          "{} is not one of {}; if its layers follow one of those, say which with --family",
          quote(type), family_names());
}

class DecoderReader {
 public:
  DecoderReader(const Keys& root, const std::optional<std::string>& family)
      : outer_(root),
        outer_type_(root.word("model_type")),
        is_nested_(root.has("text_config")),
        stated_(is_nested_ ? root.section("text_config") : root),
        keys_(stated_),
        type_(stated_.word("model_type", std::string(wrapper_of(outer_type_).decoder_type))),
        family_(choose_family(type_, family)),
        is_foreign_(&family_ != find_family(type_)) {
    if (is_nested_) keys_.add_defaults(wrapper_of(outer_type_).decoder_defaults);
    keys_.add_defaults(family_.defaults);
    if (!is_foreign_) keys_.add_defaults(family_.own_defaults);
    if (is_nested_) keys_.add_defaults(family_.nested_defaults);
  }

  Decoder read(std::vector<Diagnostic>& notices) const {
    LanguageModel model;
    model.family = family_.name;
    read_sizes(model);
    read_variations(model);
    read_experts(model);
    read_layers(model);
    read_head(model, notices);
    model.ties_embeddings = ties_embeddings();
    model.positions = positions();
    if (is_foreign_) {
      refuse_foreign_structure(stated_, model);
      notices.push_back(
          {"family", fmt::format("{} is read as {}, so whatever its layers have that no key "
                                 "states is left out",
                                 quote(type_), family_.name)});
    }
    if (model.experts == 0 && !is({"qwen3_moe"}) && keys_.has("num_experts_per_tok"))
      fail("it has 'num_experts_per_tok', and {} has no experts; the family qwen3_moe has",
           family_.name);
    if (!is_nested_) return {model, type_, std::nullopt};
    notices.push_back(
        {"text-only",
         "only the model under 'text_config' runs, without any encoder of images or sound"});
    return {model, type_, outer_type_};
  }

 private:
  bool is(std::initializer_list<std::string_view> names) const {
    return contains(names, family_.name);
  }
  /// A key that the family's own code ignores, and that another type's is taken to obey.
  bool foreign_flag(const std::string& key) const { return is_foreign_ && keys_.flag(key); }

  void read_sizes(LanguageModel& model) const {
    model.vocabulary = keys_.size("vocab_size");
    model.hidden = keys_.size("hidden_size");
    model.heads = keys_.size("num_attention_heads");
    model.key_heads = keys_.size("num_key_value_heads", model.heads);
    keys_.require(model.heads % model.key_heads == 0, "num_key_value_heads",
                  fmt::format("a divisor of the {} heads", model.heads));
    keys_.require(
        keys_.has("head_dim") || model.hidden % model.heads == 0, "hidden_size",
        fmt::format("a multiple of the {} heads, as there is no 'head_dim'", model.heads));
    model.head_size = keys_.size("head_dim", model.hidden / model.heads);
    const std::string factor = "partial_rotary_factor";
    const double turned =
        (keys_.has(factor) ? keys_ : keys_.section("rope_parameters")).share(factor);
    model.rotated = saturate(real(model.head_size) * turned) / 2 * 2;
    if (model.rotated == 0)
      fail("heads of {} leave no pair of elements to rotate", counted(model.head_size, "element"));
  }

  void read_variations(LanguageModel& model) const {
    const bool obeys_attention_bias = !is({"qwen2"}) && (is_foreign_ || !is({"mistral", "phi3"}));
    model.has_output_bias = obeys_attention_bias && keys_.flag("attention_bias");
    model.has_qkv_bias = model.has_output_bias || is({"qwen2"}) || foreign_flag("qkv_bias") ||
                         foreign_flag("use_qkv_bias");
    model.has_mlp_bias = (is({"llama"}) || is_foreign_) && keys_.flag("mlp_bias");
    model.norms_heads = is({"qwen3", "qwen3_moe", "gemma3"}) || foreign_flag("use_qk_norm") ||
                        foreign_flag("qk_layernorm");
    model.norms_results = is({"gemma2", "gemma3"});
    const bool obeys_caps = model.norms_results || is_foreign_;
    model.caps_scores = obeys_caps && keys_.has("attn_logit_softcapping");
    model.caps_logits = obeys_caps && keys_.has("final_logit_softcapping");
    keys_.require(!keys_.flag("use_bidirectional_attention"), "use_bidirectional_attention",
                  "false, since only a causal model generates tokens");
    const std::string key = keys_.either("hidden_activation", "hidden_act");
    const std::string name = keys_.word(key, "silu");
    model.activation = has_part(name, "gelu") ? "Gelu" : (name == "relu" ? "Relu" : "Swish");
    keys_.require(model.activation != "Swish" || name == "silu" || name == "swish", key,
                  "silu, relu or a gelu");
  }

  void read_experts(LanguageModel& model) const {
    if (!is({"qwen3_moe"})) return;
    constexpr int64_t most_experts = 65'536;
    model.experts = keys_.count(keys_.either("num_local_experts", "num_experts"), 0, most_experts);
    if (model.experts == 0) return;
    model.chosen_experts = keys_.count("num_experts_per_tok", 1, model.experts);
    model.expert_size =
        keys_.size(is_foreign_ ? keys_.either("moe_intermediate_size", "intermediate_size")
                               : "moe_intermediate_size");
  }

  void read_layers(LanguageModel& model) const {
    constexpr int64_t most_layers = 4096;
    const int64_t count = keys_.count("num_hidden_layers", 1, most_layers);
    const Json types = keys_.list("layer_types");
    if (!types.empty() && count_of(types) < count)
      fail_at("layer_types", "it lists {} of the {} layers", types.size(), count);
    const std::vector<int64_t> dense = keys_.counts("mlp_only_layers");
    const int64_t sparse_step = keys_.size("decoder_sparse_step", 1);
    const std::vector<bool> rotates = layers_that_rotate(count);
    for (int64_t index = 0; index < count; ++index) {
      LanguageModel::Layers& layer = model.layers.emplace_back();
      layer.first = index;
      layer.window = has_window(index, types) ? keys_.size("sliding_window") : 0;
      layer.has_experts =
          model.experts > 0 && (index + 1) % sparse_step == 0 && !contains(dense, index);
      layer.rotates = rotates[index];
      if (!layer.has_experts) model.mlp_size = keys_.size("intermediate_size");
    }
  }

  bool has_window(int64_t layer, const Json& types) const {
    if (!types.empty() && types[layer] != "full_attention" && types[layer] != "sliding_attention")
      fail_at("layer_types",
              "layer {} is {}, and only full_attention and sliding_attention are modelled", layer,
              quote(types[layer].dump()));
    if (!keys_.has("sliding_window") || !keys_.flag("use_sliding_window", true)) return false;
    if (!types.empty()) return types[layer] == "sliding_attention";
    const std::string pattern = keys_.either("sliding_window_pattern", "_sliding_window_pattern");
    if (family_.windows == Windows::by_pattern || (is_foreign_ && keys_.has(pattern)))
      return (layer + 1) % keys_.size(pattern) != 0;
    if (family_.windows == Windows::from_max_window_layers)
      return layer >= keys_.count("max_window_layers", 0, limits::kRepetitions);
    return family_.windows == Windows::all;
  }

  /// Despite its name, `no_rope_layers` has a 1 for each layer that has the rotary embedding.
  std::vector<bool> layers_that_rotate(int64_t count) const {
    std::vector<bool> rotates(count, true);
    if (!is_foreign_) return rotates;
    const std::vector<int64_t> listed = keys_.counts("no_rope_layers");
    keys_.require(listed.empty() || count_of(listed) >= count, "no_rope_layers",
                  fmt::format("an entry for each of the {} layers", count));
    const int64_t interval = keys_.size("no_rope_layer_interval", count + 1);
    for (int64_t layer = 0; layer < count; ++layer)
      rotates[layer] = listed.empty() ? (layer + 1) % interval != 0 : listed[layer] != 0;
    return rotates;
  }

  /// The first of `architectures` is the class that the checkpoint was saved from.
  void read_head(LanguageModel& model, std::vector<Diagnostic>& notices) const {
    const std::vector<std::string> classes = outer_.words("architectures");
    if (classes.empty()) return;
    const std::string& name = classes[0];
    const auto is_the_bare = [&](const std::string& type) {
      return letters_and_digits(name) == letters_and_digits(type) + "model";
    };
    if (ends_with(name, "ForSequenceClassification")) {
      model.head = {Head::Kind::sequence_labels, labels()};
    } else if (ends_with(name, "ForTokenClassification")) {
      model.head = {Head::Kind::token_labels, labels()};
    } else if (ends_with(name, "ForQuestionAnswering")) {
      model.head = {Head::Kind::token_labels, 2};  // Where the answer starts, and where it ends.
    } else if (is_the_bare(type_) || is_the_bare(outer_type_)) {
      model.head = {Head::Kind::hidden_states};
    } else if (has_part(name, "For") && !has_part(name, "CausalLM") &&
               !has_part(name, "Generation") && !has_part(name, "Text2Text")) {
      fail_at("architectures", "the head of {} is not modelled", quote(name));
    }
    if (!model.generates())
      notices.push_back(
          {"generates-nothing",
           fmt::format("{} generates no tokens, so only its prompt is timed", quote(name))});
  }

  int64_t labels() const {
    const int64_t named = count_of(outer_.section("id2label").json());
    return outer_.size("num_labels", named > 0 ? named : 2);
  }

  bool ties_embeddings() const {
    using Tying = Wrapper::Tying;
    const std::string key = "tie_word_embeddings";
    const bool inner = keys_.flag(key);
    if (!is_nested_) return inner;
    const Tying tying = wrapper_of(outer_type_).tying;
    if (tying == Tying::never) return false;
    if (tying == Tying::either) return outer_.flag(key) || inner;
    return outer_.flag(key,
                       tying == Tying::inner_by_default ? inner : tying == Tying::tied_by_default);
  }

  /// Some scalings of the rotary embedding reach past `max_position_embeddings`. Gemma 3's linear
  /// one is counted in it already.
  int64_t positions() const {
    const auto stated = (is_foreign_ ? stated_ : keys_).amount("max_position_embeddings");
    if (!stated) return 0;
    const Keys scaling = keys_.section(keys_.either("rope_scaling", "rope_parameters"));
    const std::string kind = scaling.word(scaling.either("rope_type", "type"));
    double base = 0;
    if (kind == "yarn") base = scaling.amount("original_max_position_embeddings").value_or(*stated);
    if ((kind == "linear" || kind == "dynamic") && !is({"gemma3"})) base = *stated;
    return saturate(std::max(*stated, base * scaling.amount("factor").value_or(1)));
  }

  const Keys& outer_;
  const std::string outer_type_;
  const bool is_nested_;
  const Keys stated_;  ///< The decoder's keys, as the file has them.
  Keys keys_;          ///< The same with the defaults.
  const std::string type_;
  const DecoderFamily& family_;
  const bool is_foreign_;  ///< Whether only --family makes it one of the family.
};

}  // namespace

Decoder read_decoder(const Keys& root, const std::optional<std::string>& family,
                     std::vector<Diagnostic>& notices) {
  return DecoderReader(root, family).read(notices);
}

}  // namespace npusim::model_config
