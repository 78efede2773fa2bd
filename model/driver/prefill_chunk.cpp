// Every chunk fetches all the weights, and a large one spills its activations. Where the best size
// is in doubt, forecasts decide, by their time and by their traffic.
#include "driver/prefill_chunk.hpp"

#include "core/errors.hpp"
#include "driver/simulator.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// The elements that are live for one token in an MLP: its input, the residual and two hidden
/// results.
int64_t live_elements(const generative::Stack& decoder) {
  int64_t widest = 0;
  for (const generative::Layers& layers : decoder.layers) {
    const generative::FeedForward& part = layers.feed_forward;
    widest = std::max(widest, part.size + part.chosen_experts * part.expert_size);
  }
  return 2 * (decoder.hidden + widest);
}

/// The tokens whose MACs would take as long as one fetch of all weights.
double tokens_to_hide_weights(const Generation& asked, const DecoderFacts& facts,
                              Precision precision) {
  const Graph step = asked.graph_of_one({RequestPhase::decode, 1, asked.prompt_tokens()});
  return storage_of(step, facts.precision).weights_in_ddr.real() / facts.read_rate /
         (real(macs_of(step)) / facts.macs_a_second(precision));
}

/// The least chunk, doubled while its activations fit on the chip, and until its MACs hide the
/// weights' fetch.
int64_t first_guess(const Generation& asked, const Config& config, const DecoderFacts& facts) {
  const int64_t largest = config.count("compiler.largest_prefill_chunk");
  const Precision precision = asked.main_precision(facts.precision);
  const Bytes each_token =
      Bytes(asked.batch * live_elements(asked.model.decoder)) * activation_bytes(precision);
  const double least =
      config.number("compiler.prefill_margin") * tokens_to_hide_weights(asked, facts, precision);
  int64_t tokens = config.count("compiler.least_prefill_chunk");
  while (tokens < largest && (real(tokens) < least || each_token * (2 * tokens) <= facts.on_chip))
    tokens *= 2;
  return std::min(tokens, largest);
}

/// A DRAM device takes long to simulate, and its sustained rate is enough to choose by.
Config with_a_flat_ddr(Config config, const DecoderFacts& facts) {
  if (config.text("ddr.device") == "flat") return config;
  config.set(parse_override("ddr.device=flat"));
  for (const Parameter& parameter : machine_of(config).parameters) {
    if (starts_with(parameter.key, "ddr.") && ends_with(parameter.key, "bandwidth"))
      config.set(parse_override(fmt::format("{}={}B/s", parameter.key, facts.sustained_rate)));
  }
  return config;
}

Forecast forecast_of(const Workload& trial, const Config& config, const DecoderFacts& facts) {
  const Machine& machine = machine_of(config);
  if (machine.forecast != nullptr) return machine.forecast(config, trial);
  Harness harness;
  const Result result = machine.run(with_a_flat_ddr(config, facts), trial, harness);
  return {result.latency_seconds(), result.ext_read + result.ext_write};
}

/// The prompt's cost in seconds, from a chunk in its middle.
double cost_with(int64_t chunk, Generation asked, const Config& config, const DecoderFacts& facts) {
  const int64_t prompt = asked.prompt_tokens();
  // With one token to come, no logits follow the chunk.
  ++asked.prompt;
  Workload trial;
  trial.steps = {{RequestPhase::prefill, chunk, (prompt - chunk) / 2}};
  trial.graph = graph_of(asked, trial.steps);
  trial.generation = std::make_shared<Generation>(std::move(asked));
  try {
    const Forecast one = forecast_of(trial, config, facts);
    const double moving = one.ddr_traffic.real() / facts.sustained_rate;
    // A last chunk that is short still fetches all the weights.
    return one.seconds * ratio(prompt, chunk) +
           config.number("compiler.prefill_traffic_price") * moving * real(ceil_div(prompt, chunk));
  } catch (const CannotRun&) {
    return HUGE_VAL;
  }
}

}  // namespace

int64_t prefill_chunk_for(const Generation& asked, const Config& config) {
  using Unmasked = LanguageModel::Unmasked;
  const int64_t prompt = asked.prompt_tokens();
  if (asked.model.unmasked == Unmasked::all) return prompt;
  // No chunk cuts an image whose tokens see each other.
  const int64_t unit = asked.model.unmasked == Unmasked::within_an_image && asked.images > 0
                           ? asked.tokens_of_an_image()
                           : 1;
  if (asked.chunk) return round_up(*asked.chunk, unit);
  const DecoderFacts facts = machine_of(config).decoder_facts(config);
  const int64_t guess = first_guess(asked, config, facts);
  const int64_t largest = std::min(config.count("compiler.largest_prefill_chunk"), prompt);
  if (guess >= largest) return round_up(guess, unit);

  std::pair<double, int64_t> best{HUGE_VAL, round_up(guess, unit)};
  for (int64_t size = guess; size / 2 < largest; size *= 2) {
    const int64_t chunk = std::min(round_up(std::min(size, largest), unit), prompt);
    const double cost = cost_with(chunk, asked, config, facts);
    if (cost < best.first) best = {cost, chunk};
  }
  return best.second;
}

}  // namespace npusim
