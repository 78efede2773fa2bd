#include "workloads/generative/generation.hpp"

#include "graph/state.hpp"

namespace npusim {
namespace {

/// The bytes of the state that a graph leaves behind.
Storage state_left_by(const Graph& graph, Precision fallback) {
  Storage storage;
  for (const GraphOutput& output : graph.outputs()) {
    if (!graph.tensor(output.tensor).is_state) continue;
    const Node& source = *graph.producer(output.tensor);
    // New rows take the type of their cache.
    const std::optional<Append> appended = append_of(graph, source);
    const int64_t bytes = private_bytes(graph.tensor(appended ? appended->cache : output.tensor),
                                        precision_of(graph, source, fallback));
    storage.add_state(graph, output.tensor,
                      Bytes(graph.elements(output.tensor)) * bytes * source.block.sets());
  }
  return storage;
}

/// A long prompt in one step would be past the limit of a tensor. Its MACs are a quadratic in its
/// length, which three short prompts give.
int64_t macs_of_a_prompt(Generation asked) {
  const int64_t tokens = asked.prompt_tokens();
  asked.images = 0;
  asked.prompt = 0;
  if (asked.model.expert) asked.model.expert->least_prefix = 0;
  const auto macs_with = [&](int64_t length) {
    return macs_of(asked.graph_of_one({RequestPhase::prefill, length}));
  };
  const int64_t two = macs_with(2);
  const int64_t rise = macs_with(3) - two;
  const int64_t bend = macs_with(4) - two - 2 * rise;
  return checked_add(checked_add(two, checked_mul(rise, tokens - 2)),
                     checked_mul(bend, (tokens - 2) * (tokens - 3) / 2));
}

}  // namespace

Precision Generation::main_precision(Precision fallback) const {
  if (!precisions.empty() && precisions[0].pattern == "*") return precisions[0].precision;
  return model.checkpoint ? model.checkpoint->usual.precision : fallback;
}

int64_t Generation::prompt_tokens() const {
  const int64_t tokens =
      prompt + (images > 0 ? images * (tokens_of_an_image() + model.tower->marks) : 0);
  if (!model.expert) return tokens;
  return std::max(tokens + (model.expert->state_is_in_prefix ? 1 : 0), model.expert->least_prefix);
}

std::vector<Step> Generation::encoding_steps() const {
  if (model.speech)
    return {{RequestPhase::encoder, model.speech->positions},
            {RequestPhase::cross_cache, model.speech->positions}};
  if (images == 0) return {};
  // Images go through together, and so share the weights, until that has no more to gain.
  constexpr int64_t enough_patches = 8192;
  int64_t together =
      std::clamp<int64_t>(enough_patches / (batch * model.tower->patches_of(image)), 1, images);
  while (images % together != 0) --together;
  return {{RequestPhase::encoder, together * tokens_of_an_image(), 0, images / together}};
}

std::vector<Step> Generation::denoising_steps() const {
  if (!model.expert) return {};
  return {{RequestPhase::denoise, model.expert->chunk, prompt_tokens(), model.expert->steps}};
}

Graph Generation::graph_of_one(Step step) const {
  std::vector steps{std::move(step)};
  return graph_of(*this, steps);
}

Graph Generation::whole_graph() const {
  std::vector<Step> steps = encoding_steps();
  steps.push_back(model.expert ? Step{RequestPhase::prefill, prompt_tokens()}
                               : Step{RequestPhase::decode, 1, prompt_tokens() + generate - 1});
  append(steps, denoising_steps());
  return graph_of(*this, steps);
}

int64_t Generation::macs_of(RequestPhase phase) const {
  if (phase == RequestPhase::prefill) return macs_of_a_prompt(*this);
  std::vector<Step> steps = encoding_steps();
  append(steps, denoising_steps());
  if (generate > 0) steps.push_back({RequestPhase::decode, 1, prompt_tokens()});
  for (const Step& step : steps) {
    if (step.phase == phase) return npusim::macs_of(graph_of_one(step));
  }
  return 0;
}

Storage Generation::storage(Precision fallback) const {
  const Graph graph = whole_graph();
  Storage storage = state_left_by(graph, fallback);
  const Storage read = storage_of(graph, fallback);
  storage.weights = read.weights;
  storage.weights_in_ddr = read.weights_in_ddr;
  return storage;
}

Bytes Generation::cross_cache(Precision fallback) const {
  if (!model.speech) return {};
  return state_left_by(graph_of_one(encoding_steps().back()), fallback).state;
}

}  // namespace npusim
