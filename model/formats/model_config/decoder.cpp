#include "formats/model_config/decoder.hpp"

#include "formats/model_config/family_keys.hpp"
#include "formats/model_config/foreign_keys.hpp"
#include "formats/model_config/wrappers.hpp"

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
  fail_at(
      "model_type",
      "{} is not one of {}, whisper; if its layers follow one of those, say which with --family",
      quote(type), family_names());
}

Keys with_defaults(Keys keys, std::string_view defaults) {
  keys.add_defaults(defaults);
  return keys;
}

class DecoderReader {
 public:
  DecoderReader(const Keys& root, const std::optional<std::string>& family)
      : outer_(root),
        outer_type_(root.word("model_type")),
        is_nested_(root.has("text_config")),
        stated_(is_nested_ ? root.section("text_config") : root),
        type_(stated_.word("model_type", std::string(wrapper_of(outer_type_).decoder_type))),
        family_(choose_family(type_, family)),
        keys_(with_defaults(stated_, is_nested_ ? wrapper_of(outer_type_).decoder_defaults : "{}"),
              family_, &family_ != find_family(type_), is_nested_) {}

  Decoder read(std::vector<Diagnostic>& notices) const {
    LanguageModel model;
    model.family = family_.name;
    model.vocabulary = keys_.size("vocab_size");
    model.decoder = read_stack(keys_);
    read_embeddings(model);
    read_masking(model);
    read_head(model, notices);
    model.caps_logits =
        keys_.obeys_common("final_logit_softcapping") && keys_.has("final_logit_softcapping");
    model.ties_embeddings = ties_embeddings();
    model.positions = positions();
    if (keys_.is_foreign) {
      refuse_foreign_structure(stated_, keys_, model);
      notices.push_back(
          {"family", fmt::format("{} is read as {}, so whatever its layers have that no key "
                                 "states is left out",
                                 quote(type_), family_.name)});
    }
    const bool is_wrapped = is_nested_ || outer_.has("vision_config");
    return {model, type_, is_wrapped ? std::optional(outer_type_) : std::nullopt};
  }

 private:
  void read_embeddings(LanguageModel& model) const {
    const int64_t hidden = model.decoder.hidden;
    model.embedding_size =
        keys_.obeys("word_embed_proj_dim") ? keys_.size("word_embed_proj_dim", hidden) : hidden;
    if (family_.has(kClassicLayers))
      model.learned_positions =
          keys_.size(keys_.spelled("max_position_embeddings")) +
          (keys_.obeys("position_offset") ? keys_.size("position_offset") : 0);
    if (model.decoder.side_input > 0)
      model.side_vocabulary = keys_.size("vocab_size_per_layer_input");
  }

  void read_masking(LanguageModel& model) const {
    const std::string key = "use_bidirectional_attention";
    model.unmasked = wrapper_of(outer_type_).unmasked;
    // A word says which tokens are meant, and those of images do not run here.
    const bool is_causal =
        !keys_.has(key) || keys_.json()[key] == false || keys_.json()[key] == "vision";
    keys_.require(is_causal || model.unmasked == LanguageModel::Unmasked::all, key,
                  "false, since only a causal model generates tokens");
    keys_.require(!keys_.flag("add_cross_attention"), "add_cross_attention",
                  "false, since no encoder comes with it");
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
    const bool inner = keys_.flag(keys_.spelled(key));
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
    const auto stated =
        (keys_.is_foreign ? stated_ : keys_).amount(keys_.spelled("max_position_embeddings"));
    if (!stated) return 0;
    const Keys scaling = keys_.section(keys_.either("rope_scaling", "rope_parameters"));
    const std::string kind = scaling.word(scaling.either("rope_type", "type"));
    double base = 0;
    if (kind == "yarn") base = scaling.amount("original_max_position_embeddings").value_or(*stated);
    if ((kind == "linear" || kind == "dynamic") && family_.name != "gemma3") base = *stated;
    return saturate(std::max(*stated, base * scaling.amount("factor").value_or(1)));
  }

  const Keys& outer_;
  const std::string outer_type_;
  const bool is_nested_;
  const Keys stated_;  ///< The decoder's keys, as the file has them.
  const std::string type_;
  const DecoderFamily& family_;
  const FamilyKeys keys_;
};

}  // namespace

Decoder read_decoder(const Keys& root, const std::optional<std::string>& family,
                     std::vector<Diagnostic>& notices) {
  return DecoderReader(root, family).read(notices);
}

}  // namespace npusim::model_config
