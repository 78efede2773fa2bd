#include "driver/standing.hpp"

#include <set>

#include "driver/simulator.hpp"
#include "io/text.hpp"
#include "machines/reporting.hpp"
#include "patterns/patterns.hpp"
#include "workloads/generative/generation.hpp"

namespace npusim {
namespace {

std::string accuracy_of_decoders(const Config& config) {
  const std::string_view record = machine_of(config).record_on_decoders;
  return fmt::format(
      "no time of a language model is validated: its MACs are counted, and their costs are assumed "
      "or fitted to other kinds of network{}{}",
      record.empty() ? "" : ". ", record);
}

/// Also for an exported decoder: its attention has a cache or a causal mask.
bool is_a_language_model(const Workload& workload, bool may_have_a_mask) {
  if (workload.generation) return true;
  const Graph& graph = workload.graph;
  if (!may_have_a_mask &&
      !any_of(graph.tensors(), [](const Tensor& tensor) { return tensor.is_state; }))
    return false;
  const Patterns patterns(graph);
  return any_of(patterns.all(), [](const Pattern& pattern) {
    return pattern.kind == Pattern::Kind::attention && pattern.attention.is_of_a_decoder;
  });
}

/// The weights, and the state of one batch.
Storage storage_on(const Config& config, const Workload& workload) {
  const Precision precision = machine_of(config).decoder_facts(config).precision;
  Storage storage = workload.generation ? workload.generation->storage(precision)
                                        : storage_of(workload.graph, precision);
  storage.state = storage.state * workload.copies;
  return storage;
}

void warn_of_a_full_dram(Result& result, Bytes weights, Bytes state) {
  if (weights + state <= result.machine.dram_capacity) return;
  result.warnings.push_back(
      {"dram-exceeded",
       fmt::format("the weights{} need {}, which exceeds the DRAM device's {}; the run is timed as "
                   "if they fitted",
                   state.zero() ? "" : " and the cache or other state", to_text(weights + state),
                   to_text(result.machine.dram_capacity)),
       "", "use a narrower --precision, more ddr.channels or a larger ddr.device"});
}

/// `whose` names the model in the message.
void warn_of_too_many_tokens(Result& result, const Workload& workload, const std::string& whose) {
  if (!workload.generation) return;
  const Generation& asked = *workload.generation;
  const int64_t positions = asked.model.positions;
  if (positions == 0 || asked.prompt_tokens() + asked.generate <= positions) return;
  result.warnings.push_back(
      {"positions-exceeded",
       fmt::format("the prompt of {}{} exceeds the {} positions of {} (max_position_embeddings)",
                   counted(asked.prompt_tokens(), "token"),
                   asked.prompt_tokens() > positions
                       ? ""
                       : ", with " + counted(asked.generate, "step") + ",",
                   with_commas(positions), whose),
       "", "ask for fewer tokens"});
}

}  // namespace

void add_standing(Result& result, const Config& config, const Workload& workload) {
  if (is_a_language_model(workload, result.masked_macs > 0)) {
    result.machine.accuracy = accuracy_of_decoders(config);
    result.fps_interval.reset();
  }
  warn_of_too_many_tokens(result, workload, "the model");
  // Independent kernels are never in memory together.
  if (result.machine.dram_capacity.zero() || workload.independent) return;
  const Storage storage = storage_on(config, workload);
  warn_of_a_full_dram(result, storage.weights_in_ddr,
                      storage.state * result.machine.independent_cores);
}

void add_standing(Result& result, const Config& config, const Scenario& scenario) {
  std::vector<std::string> models;
  for (const Scenario::Stream& stream : scenario.streams) {
    if (is_a_language_model(stream.workload, masked_macs_of(stream.workload) > 0))
      models.push_back(quote(stream.name));
    warn_of_too_many_tokens(result, stream.workload, quote(stream.name));
  }
  std::string& accuracy = result.machine.accuracy;
  if (models.size() == scenario.streams.size()) {
    accuracy = accuracy_of_decoders(config);
  } else if (!models.empty()) {
    accuracy = fmt::format("for {}, {}{}", join(models, ", "), accuracy_of_decoders(config),
                           accuracy.empty() ? "" : ". For the other streams, " + accuracy);
  }

  if (result.machine.dram_capacity.zero()) return;
  // Streams of one file, whose weights have one size, are taken to share them.
  std::set<std::pair<std::string, int64_t>> loaded;
  Storage all;
  for (const Scenario::Stream& stream : scenario.streams) {
    const Storage own = storage_on(config, stream.workload);
    if (loaded.emplace(stream.workload.name, own.weights.count()).second)
      all.weights += own.weights_in_ddr;
    all.state += own.state;
  }
  warn_of_a_full_dram(result, all.weights, all.state);
}

}  // namespace npusim
