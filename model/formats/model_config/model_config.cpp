#include "formats/model_config/model_config.hpp"

#include <filesystem>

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
  const model_config::Keys root = model_config::parse_keys(text);
  Workload workload;
  workload.name = model_name(path);
  model_config::Decoder decoder = read_decoder(root, options.family, workload.notices);
  if (!sets_every_precision(options)) read_quantization(root, decoder, workload.notices);
  Generation generation{std::move(decoder.model)};
  generation.model.merge_alike_layers();
  if (!generation.model.generates()) generation.generate = 0;
  workload.generation = std::make_shared<Generation>(std::move(generation));
  return with_request(std::move(workload), options);
}

Workload with_request(Workload model, const ReadOptions& options) {
  Generation asked = *model.generation;
  asked.prompt = options.prompt.value_or(asked.prompt);
  asked.generate = options.generate.value_or(asked.generate);
  if (asked.generate > 0 && !asked.model.generates())
    fail("--generate is for a model that generates tokens, and its 'architectures' names none");
  if (sets_every_precision(options)) asked.model.forget_checkpoint();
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
