#include "formats/model_config/quantization.hpp"

#include <set>

#include "formats/model_config/schemes.hpp"

namespace npusim::model_config {
namespace {

/// The first and the last expert, and each whose number stands in `rules`. No rule singles out
/// another.
std::set<int64_t> experts_to_look_up(const std::string& rules, int64_t experts) {
  std::set<int64_t> chosen{0, experts - 1};
  std::string digits = rules;
  std::replace_if(
      digits.begin(), digits.end(), [](char character) { return !is_digit(character); }, ' ');
  for (const std::string_view word : split(digits, ' ')) {
    const int64_t number = word.empty() ? experts : parse_integer(word).value_or(experts);
    if (number < experts) chosen.insert(number);
  }
  return chosen;
}

/// Looks up the decoder's modules in a scheme, under the names that they have in a checkpoint.
class Coverage {
 public:
  Coverage(const Keys& keys, const Scheme& scheme, const Decoder& decoder)
      : scheme_(scheme),
        decoder_(decoder),
        model_(decoder.model),
        experts_(experts_to_look_up(keys.json().dump(), model_.experts)) {}

  WeightFormats of_layer(const LanguageModel::Layers& layer) {
    const auto format = [&](const std::string& name, int64_t inputs,
                            Module::Kind kind = Module::Kind::projection) {
      return format_of({kind, names_of(fmt::format("layers.{}.{}", layer.first, name)), inputs});
    };
    const bool is_fused = decoder_.type == "phi3";
    WeightFormats formats{
        {"self_attn.o_proj", format("self_attn.o_proj", model_.heads * model_.head_size)}};
    for (const char* name : {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"})
      formats[name] = format(is_fused ? "self_attn.qkv_proj" : name, model_.hidden);
    if (!layer.has_experts) {
      for (const char* name : {"mlp.gate_proj", "mlp.up_proj"})
        formats[name] = format(is_fused ? "mlp.gate_up_proj" : name, model_.hidden);
      formats["mlp.down_proj"] = format("mlp.down_proj", model_.mlp_size);
      return formats;
    }
    const bool is_mixtral = decoder_.type == "mixtral";
    const std::string mixture = is_mixtral ? "block_sparse_moe" : "mlp";
    formats["mlp.router"] = format(mixture + ".gate", model_.hidden, Module::Kind::router);
    for (const auto& [name, mixtrals, inputs] :
         {std::tuple("gate_proj", "w1", model_.hidden), std::tuple("up_proj", "w3", model_.hidden),
          std::tuple("down_proj", "w2", model_.expert_size)}) {
      const std::string key = fmt::format("mlp.experts.{}", name);
      for (const int64_t expert : scheme_.stacks_experts ? std::set<int64_t>{0} : experts_) {
        const WeightFormat own = format(
            scheme_.stacks_experts
                ? fmt::format("{}.switch_mlp.{}", mixture, name)
                : fmt::format("{}.experts.{}.{}", mixture, expert, is_mixtral ? mixtrals : name),
            inputs);
        if (!(formats.try_emplace(key, own).first->second == own))
          fail("experts 0 and {} of layer {} differ in their format, which is not modelled", expert,
               layer.first);
      }
    }
    return formats;
  }

  WeightFormats outside_layers() {
    const WeightFormat table =
        format_of({Module::Kind::embedding, names_of("embed_tokens"), model_.hidden});
    WeightFormats formats{{"embed_tokens", table}};
    if (model_.head.kind == LanguageModel::Head::Kind::hidden_states) return formats;
    const std::string name = model_.generates() ? "lm_head" : "score";
    Module head{Module::Kind::head, {name}, model_.hidden};
    if (decoder_.wrapper) head.names.push_back("language_model." + name);
    const bool is_the_table = model_.generates() && model_.ties_embeddings && scheme_.keeps_ties;
    formats[name] = is_the_table ? table : format_of(head);
    return formats;
  }

  /// The formats of the quantized modules that were looked up, the most frequent first.
  std::vector<WeightFormat> formats_found() const {
    auto sorted = found_;
    std::stable_sort(sorted.begin(), sorted.end(),
                     [](const auto& a, const auto& b) { return a.second > b.second; });
    return mapped(sorted, [](const auto& entry) { return entry.first; });
  }

 private:
  std::vector<std::string> names_of(const std::string& path) const {
    if (!decoder_.wrapper) return {"model." + path};
    const std::string& wrapper = *decoder_.wrapper;
    if (starts_with(wrapper, "idefics") || wrapper == "smolvlm")
      return {"model.text_model." + path};
    // Transformers 4.52 moved the decoder within its wrapper.
    const bool had_no_wrapper = wrapper == "qwen2_vl" || wrapper == "qwen2_5_vl";
    return {"model.language_model." + path,
            (had_no_wrapper ? "model." : "language_model.model.") + path};
  }

  WeightFormat format_of(const Module& module) {
    constexpr int64_t most_comparisons = 200'000'000;
    for (const Scheme::Rule& rule : scheme_.rules) {
      comparisons_ += rule.modules.cost;
      if (comparisons_ > most_comparisons) fail("it has too many rules for so many modules");
      if (!rule.modules.has(module)) continue;
      if (rule.format.bits < 16) count(rule.format);
      return rule.format;
    }
    return {};
  }

  void count(const WeightFormat& format) {
    auto entry = std::find_if(found_.begin(), found_.end(),
                              [&](const auto& other) { return other.first == format; });
    if (entry == found_.end()) entry = found_.insert(entry, {format, 0});
    ++entry->second;
  }

  const Scheme& scheme_;
  const Decoder& decoder_;
  const LanguageModel& model_;
  const std::set<int64_t> experts_;
  std::vector<std::pair<WeightFormat, int64_t>> found_;
  int64_t comparisons_ = 0;
};

/// "embed_tokens, self_attn.q_proj of some layers".
std::string unquantized_in(const LanguageModel& model, const WeightFormats& outside_layers) {
  std::vector<std::string> names;
  for (const auto& [name, format] : outside_layers) {
    if (format.bits == 16) names.push_back(name);
  }
  std::map<std::string, std::set<bool>> is_left;
  for (const LanguageModel::Layers& layer : model.layers) {
    for (const auto& [name, format] : layer.formats) is_left[name].insert(format.bits == 16);
  }
  for (const auto& [name, answers] : is_left) {
    if (answers.count(true) > 0)
      names.push_back(name + (answers.size() > 1 ? " of some layers" : ""));
  }
  return join(names, ", ");
}

std::string summary_of(const std::vector<WeightFormat>& formats, const std::string& unquantized) {
  if (formats.empty()) return "covers none of the decoder's weights, which stay in fp16";
  const auto text_of = [](const WeightFormat& format) {
    return fmt::format("{} with {}", name_of(format.precision), to_text(format));
  };
  return fmt::format(
      "gives {}{}", join(mapped(formats, text_of), " and "),
      unquantized.empty() ? "" : fmt::format(", and leaves {} in fp16", unquantized));
}

void apply_scheme(const Keys& holder, const std::string& key, Decoder& decoder,
                  std::vector<Diagnostic>& notices) {
  const Keys keys = holder.section(key);
  const Scheme scheme = read_scheme(keys);
  Coverage coverage(keys, scheme, decoder);
  LanguageModel& model = decoder.model;
  LanguageModel::Checkpoint checkpoint;
  at_place(holder.place_of(key), [&] {
    for (LanguageModel::Layers& layer : model.layers) layer.formats = coverage.of_layer(layer);
    checkpoint.formats = coverage.outside_layers();
  });
  const std::vector<WeightFormat> formats = coverage.formats_found();
  if (!formats.empty()) checkpoint.usual = formats[0];
  checkpoint.cache = scheme.cache;
  model.checkpoint = checkpoint;

  std::string text = summary_of(formats, unquantized_in(model, checkpoint.formats));
  if (scheme.has_fp8) text += "; its fp8 weights are timed as integers, as no machine has fp8";
  if (scheme.cache) text += "; the cache has 8 bits";
  if (model.generates() && model.ties_embeddings && !model.shares_its_table())
    text += "; lm_head so needs a copy of the embeddings that it is tied to";
  notices.push_back(
      {"quantization", fmt::format("{} {}; --precision overrules it", quote(key), text)});
}

}  // namespace

void read_quantization(const Keys& root, Decoder& decoder, std::vector<Diagnostic>& notices) {
  // MLX's own key comes first, as it may keep that of the checkpoint which it converted.
  for (const Keys& holder : {root, root.section("text_config")}) {
    for (const char* key : {"quantization", "quantization_config", "compression_config"}) {
      if (holder.section(key).json().empty()) continue;
      apply_scheme(holder, key, decoder, notices);
      return;
    }
  }
}

}  // namespace npusim::model_config
