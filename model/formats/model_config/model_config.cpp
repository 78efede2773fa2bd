#include "formats/model_config/model_config.hpp"

#include <filesystem>

#include "core/limits.hpp"
#include "formats/model_config/encoders.hpp"
#include "formats/model_config/quantization.hpp"
#include "io/files.hpp"

namespace npusim {
namespace {

void refuse_options_of_graphs(const ReadOptions& options) {
  if (const WorkloadOption* option = first_option_for(WorkloadOption::Scope::graphs, options))
    fail(
        "{} is for a graph; a language model takes --prompt and --generate, and 'gpnpu-sim "
        "import' makes a graph of it",
        option->flag());
}

/// A file named config.json is known by its folder.
std::string model_name(const std::string& path) {
  std::error_code ignored;
  const std::string folder =
      std::filesystem::absolute(path, ignored).lexically_normal().parent_path().filename().string();
  return stem_of(path) == "config" && !folder.empty() ? folder : stem_of(path);
}

bool sets_every_precision(const ReadOptions& options) {
  return any_of(options.precisions, [](const PrecisionRule& rule) { return rule.pattern == "*"; });
}

/// The model, with the request that it gets where no option says otherwise.
Generation usual_request(const model_config::Keys& root, const ReadOptions& options,
                         std::vector<Diagnostic>& notices) {
  const bool is_speech = equal_ignoring_case(root.word("model_type"), "whisper");
  if (is_speech || model_config::is_a_policy(root)) {
    if (options.family)
      fail("--family is for a decoder of an unknown type, and this type is known");
    if (root.has("quantization_config") && !sets_every_precision(options))
      fail_at("quantization_config", "it is read only for a decoder of text; give --precision");
    return is_speech ? model_config::read_whisper(root) : model_config::read_policy(root);
  }
  model_config::Decoder decoder = read_decoder(root, options.family, notices);
  if (!sets_every_precision(options)) read_quantization(root, decoder, notices);
  Generation asked{std::move(decoder.model)};
  if (decoder.wrapper) read_tower(root, *decoder.wrapper, asked.model);
  asked.model.decoder.merge_alike_layers();
  if (!asked.model.generates()) asked.generate = 0;
  return asked;
}

void ask_for_images(Generation& asked, const ReadOptions& options) {
  const LanguageModel& model = asked.model;
  asked.images = options.images.value_or(options.image && asked.images == 0 ? 1 : asked.images);
  if (asked.images == 0) {
    if (model.expert && !options.images)
      fail_at("input_features", "it lists no camera; say with --images how many there are");
    return;
  }
  const char* const flag = options.image ? "--image" : "--images";
  if (model.lack_of_a_tower) throw InputError(model.lack_of_a_tower->at(flag));
  if (!model.tower) fail("{} is for a model with a vision tower, and this one has none", flag);
  if (!options.image && !model.tower->size && asked.image.width == 0)
    fail("--images: this tower takes images of any size; give theirs with --image");
  asked.image = model.tower->seen_size(options.image.value_or(asked.image));
}

void note_images(const Generation& asked, const ReadOptions& options,
                 std::vector<Diagnostic>& notices) {
  const auto is_outdated = [&](const Diagnostic& notice) {
    return notice.kind == "text-only" || (notice.kind == "image-resized" && options.image);
  };
  notices.erase(std::remove_if(notices.begin(), notices.end(), is_outdated), notices.end());
  const LanguageModel& model = asked.model;
  if (asked.images == 0 && !model.expert && (model.tower || model.lack_of_a_tower))
    notices.push_back(
        {"text-only", fmt::format("only its text runs, without any encoder of images or sound{}",
                                  model.tower ? "; --image adds its tower" : "")});
  if (asked.images > 0 && options.image && !(*options.image == asked.image))
    notices.push_back({"image-resized",
                       fmt::format("the tower sees {} resized to {}{}", to_text(*options.image),
                                   to_text(asked.image),
                                   model.tower.value().size
                                       ? "; to cut it into tiles, give their number with --images"
                                       : "")});
}

/// A "*" rule is the base for the others, so it goes first and replaces any earlier one of its
/// kind.
template <typename Rule, typename AreAlike>
void add_rules(std::vector<Rule>& rules, const std::vector<Rule>& later, AreAlike are_alike) {
  for (const Rule& rule : later) {
    const auto is_replaced = [&](const Rule& other) {
      return rule.pattern == "*" && other.pattern == "*" && are_alike(rule, other);
    };
    rules.erase(std::remove_if(rules.begin(), rules.end(), is_replaced), rules.end());
    rules.insert(rule.pattern == "*" ? rules.begin() : rules.end(), rule);
  }
}

void refuse_unmatched_rules(const Generation& asked) {
  const auto is_general = [](const auto& rule) { return rule.pattern == "*"; };
  if (all_of(asked.precisions, is_general) && asked.codings.empty()) return;
  const Graph graph = asked.whole_graph();
  const auto matches = [](const std::string& pattern, const Node& node) {
    // Without its step's name.
    return matches_glob(pattern, node.name.substr(node.name.find('/') + 1));
  };
  for (const PrecisionRule& rule : asked.precisions) {
    if (!any_of(graph.nodes(), [&](const Node& node) { return matches(rule.pattern, node); }))
      refuse_unmatched(rule);
  }
  for (const CodingRule& rule : asked.codings) {
    WeightCoding coding;
    if (!any_of(graph.nodes(), [&](const Node& node) {
          return matches(rule.pattern, node) && apply_rule(rule, graph, node, coding);
        }))
      refuse_unmatched(rule);
  }
}

Graph sample_of(const Generation& asked) {
  const int64_t prompt = asked.prompt_tokens();
  if (asked.generate > 0) return asked.graph_of_one({RequestPhase::decode, 1, prompt});
  // A longer step's scores might be past the limit of a tensor.
  constexpr int64_t longest = 16'384;
  const int64_t tokens = std::min(prompt, asked.chunk.value_or(longest));
  std::vector<Step> steps = asked.encoding_steps();
  steps.push_back({RequestPhase::prefill, tokens, prompt - tokens});
  append(steps, asked.denoising_steps());
  return graph_of(asked, steps);
}

}  // namespace

Workload read_model_config(std::string_view text, const std::string& path,
                           const ReadOptions& options) {
  refuse_options_of_graphs(options);
  Workload workload;
  workload.name = model_name(path);
  workload.generation = std::make_shared<Generation>(
      usual_request(model_config::parse_keys(text), options, workload.notices));
  return with_request(std::move(workload), options);
}

Workload with_request(Workload model, const ReadOptions& options) {
  Generation asked = *model.generation;
  asked.prompt = options.prompt.value_or(asked.prompt);
  asked.generate = options.generate.value_or(asked.generate);
  if (asked.generate > 0 && !asked.model.generates())
    fail("--generate is for a model that generates tokens, and {}",
         asked.model.expert ? "a policy gives actions" : "its 'architectures' names none");
  ask_for_images(asked, options);
  note_images(asked, options, model.notices);
  if (asked.prompt_tokens() > limits::kTokens)
    fail("with its images, the prompt is past the limit of {} tokens",
         with_commas(limits::kTokens));
  if (sets_every_precision(options)) asked.model.forget_checkpoint();
  asked.batch = options.batch.value_or(asked.batch);
  if (options.prefill_chunk) asked.chunk = options.prefill_chunk;
  if (asked.model.unmasked == LanguageModel::Unmasked::all && asked.chunk &&
      *asked.chunk < asked.prompt_tokens())
    fail("--prefill-chunk: all {} tokens of this prompt see each other, so they are one chunk",
         with_commas(asked.prompt_tokens()));
  if (options.group_size) asked.group_size = options.group_size;
  if (options.cache) asked.cache = options.cache;
  add_rules(asked.precisions, options.precisions, [](const auto&, const auto&) { return true; });
  for (const std::vector<CodingRule>* rules : {&options.sparsities, &options.compressions})
    add_rules(asked.codings, *rules,
              [](const auto& a, const auto& b) { return a.value.index() == b.value.index(); });
  refuse_unmatched_rules(asked);
  model.graph = sample_of(asked);
  model.generation = std::make_shared<Generation>(std::move(asked));
  return model;
}

}  // namespace npusim
