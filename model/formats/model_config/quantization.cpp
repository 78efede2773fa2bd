#include "formats/model_config/quantization.hpp"

#include <set>

#include "formats/model_config/family_keys.hpp"
#include "formats/model_config/schemes.hpp"
#include "workloads/generative/generation.hpp"

namespace npusim::model_config {
namespace {

using generative::Layers;
using generative::WeightFormats;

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
      : scheme_(scheme), decoder_(decoder), model_(decoder.model), rules_(keys.json().dump()) {}

  WeightFormats of_layer(const Layers& layer) {
    constexpr std::string_view experts = "mlp.experts.";
    const std::string scope = fmt::format("layers.{}.", layer.first);
    WeightFormats formats;
    for (const auto& [name, inputs] : matrices_of_a(layer)) {
      const auto format = [&, &inputs = inputs](const std::string& own, Module::Kind kind) {
        return format_of({kind, names_of(scope + own, layer.feed_forward.experts > 0), inputs});
      };
      if (!starts_with(name, experts)) {
        formats[name] =
            format(name, name == "mlp.router" ? Module::Kind::router : Module::Kind::projection);
        continue;
      }
      const std::string product = name.substr(experts.size());
      if (scheme_.stacks_experts) {
        formats[name] = format("mlp.switch_mlp." + product, Module::Kind::expert);
        continue;
      }
      for (const int64_t expert : experts_among(layer.feed_forward.experts)) {
        const WeightFormat own =
            format(fmt::format("{}{}.{}", experts, expert, product), Module::Kind::expert);
        if (!(formats.try_emplace(name, own).first->second == own))
          fail("experts 0 and {} of layer {} differ in their format, which is not modelled", expert,
               layer.first);
      }
    }
    return formats;
  }

  WeightFormats outside_layers() {
    const WeightFormat table =
        format_of({Module::Kind::embedding, names_of("embed_tokens"), model_.embedding_size});
    WeightFormats formats{{"embed_tokens", table}};
    const auto add = [&](const std::string& name, Module::Kind kind, int64_t inputs) {
      formats[name] = format_of({kind, names_of(name), inputs});
    };
    const int64_t side_inputs = model_.decoder.side_input * model_.decoder.layer_count();
    if (side_inputs > 0) {
      add("embed_tokens_per_layer", Module::Kind::embedding, side_inputs);
      add("per_layer_model_projection", Module::Kind::projection, model_.decoder.hidden);
    }
    if (model_.head.kind == LanguageModel::Head::Kind::hidden_states) return formats;
    const std::string name = model_.generates() ? "lm_head" : "score";
    Module head{Module::Kind::head, {name}, model_.embedding_size};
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
  const std::vector<Matrix>& matrices_of_a(const Layers& layer) {
    for (const auto& [kind, matrices] : kinds_) {
      if (kind.mixer == layer.mixer && kind.feed_forward == layer.feed_forward) return matrices;
    }
    return kinds_.emplace_back(layer, matrices_of(model_.decoder, layer)).second;
  }

  const std::set<int64_t>& experts_among(int64_t count) {
    if (experts_.empty()) experts_ = experts_to_look_up(rules_, count);
    return experts_;
  }

  /// Only a layer with experts has shared ones.
  std::vector<std::string> names_of(const std::string& path, bool has_experts = false) const {
    const DecoderFamily* family = find_family(decoder_.type);
    return mapped(usual_names_of(path), [&](std::string name) {
      const auto replace = [&](std::string_view usual, std::string_view own) {
        if (const size_t at = name.find(usual); at != std::string::npos)
          name.replace(at, usual.size(), own);
      };
      const std::string_view pairs = family != nullptr ? family->modules : "";
      if (!has_part(pairs, "mlp.router=")) replace("mlp.router", "mlp.gate");
      for (const auto& [usual, own] : pairs_in(pairs)) {
        if (has_experts || !has_part(own, "shared_expert")) replace(usual, own);
      }
      return name;
    });
  }

  std::vector<std::string> usual_names_of(const std::string& path) const {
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
  const std::string rules_;
  std::set<int64_t> experts_;
  std::vector<std::pair<Layers, std::vector<Matrix>>> kinds_;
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
  for (const Layers& layer : model.decoder.layers) {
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
    for (Layers& layer : model.decoder.layers) layer.formats = coverage.of_layer(layer);
    checkpoint.formats = coverage.outside_layers();
  });
  const std::vector<WeightFormat> formats = coverage.formats_found();
  if (!formats.empty()) checkpoint.usual = formats[0];
  checkpoint.cache = scheme.cache;
  model.checkpoint = checkpoint;

  std::string text = summary_of(formats, unquantized_in(model, checkpoint.formats));
  if (scheme.has_fp8) text += "; its fp8 weights are timed as integers, as no machine has fp8";
  if (scheme.has_fp4) text += "; its 4-bit floats are timed as integers, as no machine has them";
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
