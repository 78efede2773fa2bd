#include "formats/model_config.hpp"

#include <filesystem>

#include "graph/language_model.hpp"
#include "io/files.hpp"
#include "io/json.hpp"

namespace npusim {
namespace {

using Json = nlohmann::json;

/// Which layers have the sliding window, where the file has no `layer_types`.
enum class Windows { none, all, from_max_window_layers, by_pattern };

struct ModelFamily {
  std::string_view name;
  Windows windows;
  /// What transformers takes for keys that the file leaves out.
  std::string_view defaults;
  /// The default sizes, which apply only inside a `text_config`.
  std::string_view nested_defaults = "{}";
};

constexpr ModelFamily kModelFamilies[] = {
    {"llama", Windows::none, "{}",
     R"({"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 11008,
         "num_hidden_layers": 32, "num_attention_heads": 32})"},
    {"mistral", Windows::all, R"({"num_key_value_heads": 8, "sliding_window": 4096})",
     R"({"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 14336,
         "num_hidden_layers": 32, "num_attention_heads": 32})"},
    {"qwen2", Windows::from_max_window_layers,
     R"({"use_sliding_window": false, "sliding_window": 4096, "max_window_layers": 28})"},
    {"qwen3", Windows::from_max_window_layers,
     R"({"use_sliding_window": false, "sliding_window": 4096, "max_window_layers": 28,
         "head_dim": 128})"},
    {"qwen3_moe", Windows::all, R"({"use_sliding_window": false, "sliding_window": 4096})"},
    {"phi3", Windows::all, "{}"},
    {"gemma2", Windows::by_pattern,
     R"({"head_dim": 256, "num_key_value_heads": 4, "tie_word_embeddings": true,
         "hidden_activation": "gelu_pytorch_tanh", "sliding_window": 4096,
         "_sliding_window_pattern": 2, "attn_logit_softcapping": 50, "final_logit_softcapping": 30})"},
    {"gemma3", Windows::by_pattern,
     R"({"head_dim": 256, "num_key_value_heads": 4, "tie_word_embeddings": true,
         "hidden_activation": "gelu_pytorch_tanh", "sliding_window": 4096,
         "_sliding_window_pattern": 6})",
     R"({"vocab_size": 262208, "hidden_size": 2304, "intermediate_size": 9216,
         "num_hidden_layers": 26, "num_attention_heads": 8})"}};

const ModelFamily* find_model_family(std::string_view name) {
  for (const ModelFamily& family : kModelFamilies) {
    if (equal_ignoring_case(family.name, name == "gemma3_text" ? "gemma3" : name)) return &family;
  }
  return nullptr;
}

std::string model_family_names() {
  return join(mapped(kModelFamilies, [](const ModelFamily& f) { return std::string(f.name); }),
              ", ");
}

/// The keys of one JSON object. Null counts as absent.
class ModelKeys {
 public:
  /// `prefix` goes before a key in messages.
  ModelKeys(Json object, std::string prefix)
      : object_(std::move(object)), prefix_(std::move(prefix)) {}

  void add_defaults(const Json& defaults) { object_.insert(defaults.begin(), defaults.end()); }
  bool has(const std::string& key) const {
    return object_.contains(key) && !object_[key].is_null();
  }
  /// `key` if the object has it, otherwise `other`.
  std::string either(const std::string& key, const std::string& other) const {
    return has(key) ? key : other;
  }

  int64_t count(const std::string& key, int64_t least, int64_t most) const {
    if (!has(key)) fail_at(prefix_ + key, "it is missing");
    return count_in(object_[key], key, least, most);
  }
  int64_t size(const std::string& key) const { return count(key, 1, kLargestSize); }
  int64_t size(const std::string& key, int64_t fallback) const {
    return has(key) ? size(key) : fallback;
  }
  std::vector<int64_t> counts(const std::string& key) const {
    return mapped(list(key),
                  [&](const Json& item) { return count_in(item, key, 0, kLargestSize); });
  }
  double share(const std::string& key) const {
    if (!has(key)) return 1;
    require(object_[key].is_number() && object_[key] > 0 && object_[key] <= 1, key,
            "a number above 0, up to 1");
    return object_[key].get<double>();
  }
  bool flag(const std::string& key, bool fallback = false) const {
    if (!has(key)) return fallback;
    require(object_[key].is_boolean(), key, "true or false");
    return object_[key].get<bool>();
  }
  std::string word(const std::string& key, const std::string& fallback = "") const {
    if (!has(key)) return fallback;
    require(object_[key].is_string(), key, "a name in quotes");
    return object_[key].get<std::string>();
  }
  Json list(const std::string& key) const {
    if (!has(key)) return Json::array();
    require(object_[key].is_array(), key, "a list");
    return object_[key];
  }
  ModelKeys section(const std::string& key) const {
    if (has(key)) require(object_[key].is_object(), key, "an object");
    return {has(key) ? object_[key] : Json::object(), prefix_ + key + "."};
  }

  void require(bool holds, const std::string& key, const std::string& expected) const {
    if (!holds) fail_at(prefix_ + key, "expected {}, not {}", expected, quote(object_[key].dump()));
  }

 private:
  static constexpr int64_t kLargestSize = 16'777'216;

  int64_t count_in(const Json& value, const std::string& key, int64_t least, int64_t most) const {
    const double number = value.is_number() ? value.get<double>() : -HUGE_VAL;
    require(number >= real(least) && number <= real(most) && number == std::floor(number), key,
            fmt::format("a whole number from {} to {}", least, with_commas(most)));
    return saturate(number);
  }

  Json object_;
  std::string prefix_;
};

class ModelConfigReader {
 public:
  ModelConfigReader(const Json& root, const ReadOptions& options, std::vector<Diagnostic>& notices)
      : outer_(root, ""),
        is_nested_(outer_.has("text_config")),
        keys_(is_nested_ ? outer_.section("text_config") : outer_),
        options_(options),
        notices_(notices),
        family_(find_family()) {
    if (outer_.has("tie_word_embeddings"))
      keys_.add_defaults({{"tie_word_embeddings", outer_.flag("tie_word_embeddings")}});
    keys_.add_defaults(Json::parse(family_.defaults));
    if (!is_nested_) return;
    keys_.add_defaults(Json::parse(family_.nested_defaults));
    notices_.push_back(
        {"text-only",
         "only the model under 'text_config' runs, without any encoder of images or sound"});
  }

  Generation read() && {
    Generation generation;
    LanguageModel& model = generation.model;
    model.family = family_.name;
    read_sizes(model);
    read_variations(model);
    read_experts(model);
    read_layers(model);
    read_quantization(generation);
    return generation;
  }

 private:
  bool is(std::initializer_list<std::string_view> names) const {
    return contains(names, family_.name);
  }

  const ModelFamily& find_family() const {
    const std::string type = keys_.word("model_type", outer_.word("model_type"));
    const ModelFamily* own = find_model_family(type);
    if (!options_.family && type.empty())
      fail("this is not a language model's config.json: it has no 'model_type'");
    if (!options_.family && own == nullptr)
      fail_at("model_type",
              "{} is not one of {}; if its layers follow one of those, say which with --family",
              quote(type), model_family_names());
    if (!options_.family) return *own;
    const ModelFamily* given = find_model_family(trim(*options_.family));
    if (given == nullptr)
      fail_at("--family", "expected one of {}, not {}", model_family_names(),
              quote(*options_.family));
    if (given != own)
      notices_.push_back(
          {"family", fmt::format("{} is read as {}, so whatever else its layers have is left out",
                                 quote(type), given->name)});
    return *given;
  }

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
    model.ties_embeddings = keys_.flag("tie_word_embeddings");
    model.has_output_bias = !is({"mistral", "qwen2", "phi3"}) && keys_.flag("attention_bias");
    model.has_qkv_bias = model.has_output_bias || is({"qwen2"});
    model.has_mlp_bias = is({"llama"}) && keys_.flag("mlp_bias");
    model.norms_heads = is({"qwen3", "qwen3_moe", "gemma3"});
    model.norms_results = is({"gemma2", "gemma3"});
    model.caps_scores = model.norms_results && keys_.has("attn_logit_softcapping");
    model.caps_logits = model.norms_results && keys_.has("final_logit_softcapping");
    keys_.require(!keys_.flag("use_bidirectional_attention"), "use_bidirectional_attention",
                  "false, since only a causal model generates tokens");
    const std::string key = keys_.either("hidden_activation", "hidden_act");
    const std::string name = keys_.word(key, "silu");
    model.activation = has_part(name, "gelu") ? "Gelu" : (name == "relu" ? "Relu" : "Swish");
    keys_.require(model.activation != "Swish" || name == "silu" || name == "swish", key,
                  "silu, relu or a gelu");
  }

  void read_experts(LanguageModel& model) const {
    const std::string key = keys_.either("num_local_experts", "num_experts");
    if (!is({"qwen3_moe"})) {
      if (keys_.has("num_experts_per_tok"))
        fail("it has 'num_experts_per_tok', and {} has no experts; the family qwen3_moe has",
             family_.name);
      return;
    }
    constexpr int64_t most_experts = 65'536;
    model.experts = keys_.count(key, 0, most_experts);
    if (model.experts == 0) return;
    model.chosen_experts = keys_.count("num_experts_per_tok", 1, model.experts);
    model.expert_size =
        keys_.size(options_.family ? keys_.either("moe_intermediate_size", "intermediate_size")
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
    for (int64_t layer = 0; layer < count; ++layer) {
      const int64_t window = has_window(layer, types) ? keys_.size("sliding_window") : 0;
      const bool has_experts =
          model.experts > 0 && (layer + 1) % sparse_step == 0 && !contains(dense, layer);
      if (!has_experts) model.mlp_size = keys_.size("intermediate_size");
      auto alike = std::find_if(model.layers.begin(), model.layers.end(), [&](const auto& other) {
        return other.window == window && other.has_experts == has_experts;
      });
      if (alike == model.layers.end()) alike = model.layers.insert(alike, {0, window, has_experts});
      ++alike->count;
    }
  }

  bool has_window(int64_t layer, const Json& types) const {
    if (!types.empty() && types[layer] != "full_attention" && types[layer] != "sliding_attention")
      fail_at("layer_types",
              "layer {} is {}, and only full_attention and sliding_attention are modelled", layer,
              quote(types[layer].dump()));
    if (!keys_.has("sliding_window") || !keys_.flag("use_sliding_window", true)) return false;
    if (!types.empty()) return types[layer] == "sliding_attention";
    if (family_.windows == Windows::from_max_window_layers)
      return layer >= keys_.count("max_window_layers", 0, limits::kRepetitions);
    if (family_.windows == Windows::by_pattern)
      return (layer + 1) %
                 keys_.size(keys_.either("sliding_window_pattern", "_sliding_window_pattern")) !=
             0;
    return family_.windows == Windows::all;
  }

  /// GPTQ and AWQ leave the table of embeddings and the last product in fp16.
  void read_quantization(Generation& generation) const {
    const std::string key = "quantization_config";
    const bool is_overruled = !options_.precisions.empty() && options_.precisions[0].pattern == "*";
    if (is_overruled || (!outer_.has(key) && !keys_.has(key))) return;
    const ModelKeys scheme = (outer_.has(key) ? outer_ : keys_).section(key);
    const std::string method = lower(scheme.word("quant_method"));
    const int64_t bits = method == "gptq" || method == "awq" ? scheme.size("bits", 4) : 0;
    if (bits != 4 && bits != 8) {
      notices_.push_back({"quantization",
                          "'quantization_config' is ignored, as it is not GPTQ or AWQ with 4 or 8 "
                          "bits; give --precision"});
      return;
    }
    const Precision precision = bits == 4 ? Precision::w4a16 : Precision::w8a16;
    generation.precisions = {
        {"*", precision}, {"embed_tokens", Precision::fp16}, {"lm_head", Precision::fp16}};
    // A size of -1 is a whole channel.
    if (scheme.has("group_size"))
      generation.group_size =
          std::max<int64_t>(scheme.count("group_size", -1, limits::kGroupSize), 0);
    notices_.push_back(
        {"quantization", fmt::format("'quantization_config' gives {}, with the embeddings and "
                                     "lm_head in fp16; --precision overrules it",
                                     name_of(precision))});
  }

  const ModelKeys outer_;
  const bool is_nested_;
  ModelKeys keys_;
  const ReadOptions& options_;
  std::vector<Diagnostic>& notices_;
  const ModelFamily& family_;
};

void refuse_options_of_graphs(const ReadOptions& options) {
  for (const auto& [option, is_given] :
       {std::pair("--input", !options.input_shapes.empty()),
        std::pair("--dim", !options.dimensions.empty()),
        std::pair("--value", !options.values.empty()),
        std::pair("--weights", !options.weights.empty()),
        std::pair("--frames", options.frames.has_value()),
        std::pair("--start-nodes", !options.start_nodes.empty()),
        std::pair("--end-nodes", !options.end_nodes.empty()),
        std::pair("--kernels", !options.kernels.by_name().empty()),
        std::pair("--max-selected", options.max_selected.has_value())}) {
    if (is_given)
      fail(
          "{} is for a graph; a language model takes --prompt and --generate, and 'gpnpu-sim "
          "import' makes a graph of it",
          option);
  }
}

/// A file named config.json is known by its folder.
std::string model_name(const std::string& path) {
  std::error_code ignored;
  const std::string folder =
      std::filesystem::absolute(path, ignored).lexically_normal().parent_path().filename().string();
  return stem_of(path) == "config" && !folder.empty() ? folder : stem_of(path);
}

Step first_step(const Generation& generation) {
  if (generation.generate > 0) return {false, 1, generation.prompt};
  // A longer step's scores might be past the limit of a tensor.
  constexpr int64_t longest = 16'384;
  const int64_t tokens = std::min(generation.prompt, generation.chunk.value_or(longest));
  return {true, tokens, generation.prompt - tokens};
}

}  // namespace

Workload read_model_config(std::string_view text, const std::string& path,
                           const ReadOptions& options) {
  refuse_options_of_graphs(options);
  const Json root = parse_json<Json>(text, "");
  if (!root.is_object()) fail("this is not a language model's config.json: it is no object");
  Workload workload;
  workload.name = model_name(path);
  workload.generation =
      std::make_shared<Generation>(ModelConfigReader(root, options, workload.notices).read());
  return with_request(std::move(workload), options);
}

Workload with_request(Workload model, const ReadOptions& options) {
  Generation asked = *model.generation;
  asked.prompt = options.prompt.value_or(asked.prompt);
  asked.generate = options.generate.value_or(asked.generate);
  asked.batch = options.batch.value_or(asked.batch);
  if (options.prefill_chunk) asked.chunk = options.prefill_chunk;
  if (options.group_size) asked.group_size = options.group_size;
  if (options.cache) asked.cache = options.cache;
  for (const PrecisionRule& rule : options.precisions) {
    // A "*" rule is the base for the others, so it goes first and replaces any earlier "*" rule.
    std::vector<PrecisionRule>& rules = asked.precisions;
    if (rule.pattern == "*" && !rules.empty() && rules[0].pattern == "*")
      rules.erase(rules.begin());
    rules.insert(rule.pattern == "*" ? rules.begin() : rules.end(), rule);
  }
  std::vector steps{first_step(asked)};
  model.graph = graph_of(asked, steps);
  model.generation = std::make_shared<Generation>(std::move(asked));
  return model;
}

}  // namespace npusim
