#include "driver/request.hpp"

#include <set>

#include "core/errors.hpp"
#include "core/log.hpp"
#include "driver/simulator.hpp"
#include "io/text.hpp"
#include "workloads/language_model.hpp"

namespace npusim {
namespace {

/// The elements that are live for one token in an MLP: its input, the residual and two hidden
/// results.
int64_t live_elements(const LanguageModel& model) {
  return 2 * model.hidden + 2 * std::max(model.mlp_size, model.chosen_experts * model.expert_size);
}

/// The tokens whose MACs would take as long as one fetch of all weights.
double tokens_to_hide_weights(const Generation& asked, const DecoderFacts& facts,
                              Precision precision) {
  const Graph step = asked.decoding_graph(0);
  return storage_of(step, facts.precision).weights.real() / facts.read_rate /
         (real(macs_of(step)) / facts.macs_a_second(precision));
}

/// The tokens in a prefill chunk: the least chunk, doubled while its activations fit on the chip.
/// Every chunk fetches all weights, so where that would hold the chip up, the chunk is larger and
/// its activations spill.
int64_t chunk_for(const Generation& asked, const Config& config) {
  const DecoderFacts facts = machine_of(config).decoder_facts(config);
  const double margin = config.number("compiler.prefill_margin");
  const int64_t largest = config.count("compiler.largest_prefill_chunk");
  const Precision precision = asked.main_precision(facts.precision);
  const Bytes each_token =
      Bytes(asked.batch * live_elements(asked.model)) * activation_bytes(precision);
  const double least = margin * tokens_to_hide_weights(asked, facts, precision);
  int64_t tokens = config.count("compiler.least_prefill_chunk");
  while (tokens < largest && (real(tokens) < least || each_token * (2 * tokens) <= facts.on_chip))
    tokens *= 2;
  return std::min(tokens, largest);
}

std::vector<Step> steps_of(const Generation& asked, int64_t chunk) {
  std::vector<int64_t> windows;
  for (const LanguageModel::Layers& layers : asked.model.layers) windows.push_back(layers.window);
  // The last chunk ends the prompt, so it stands for no other.
  const int64_t earlier = (asked.prompt - 1) / chunk;
  std::vector<Step> steps;
  for (const Sample& sample : samples_of(earlier, chunk, chunk, windows))
    steps.push_back({true, chunk, sample.index * chunk, sample.times});
  steps.push_back({true, asked.prompt - earlier * chunk, earlier * chunk});
  for (const Sample& sample : samples_of(asked.generate, asked.prompt + 1, 1, windows))
    steps.push_back({false, 1, asked.prompt + sample.index, sample.times});
  return steps;
}

}  // namespace

void check_runs_blocks(const Config& config, const Workload& workload) {
  if (machine_of(config).decoder_facts == nullptr && workload.has_blocks())
    cannot_run(
        "",
        fmt::format(
            "{} is for the {} machine, whose layers each keep their own weights in a pipeline, "
            "so it runs {}",
            config.name, config.machine,
            workload.generation ? "no language model: that needs a cache which grows, and "
                                  "weights that stream from DRAM for every token"
                                : "no block that repeats"),
        workload.generation
            ? "use a gpnpu, an npu or a cube machine"
            : "write the repetitions out, or use a gpnpu, an npu or a cube machine");
  for (const Node& node : workload.graph.nodes()) {
    if (workload.copies > 1 && node.is(Family::experts))
      cannot_run(
          node.name,
          quote(node.name) +
              " reads more experts the more tokens it has, so its batch must be in its shapes",
          "give the batch with --input or --dim, or --batch to the model's config.json");
  }
}

std::vector<Sample> samples_of(int64_t count, int64_t first, int64_t stride,
                               const std::vector<int64_t>& bends) {
  if (count == 0) return {};
  std::set<int64_t> ends{0, count - 1};
  for (const int64_t bend : bends)
    ends.insert(std::clamp<int64_t>((bend - first) / stride, 0, count - 1));
  std::vector<Sample> samples;
  const auto add = [&](int64_t index) {
    // The steps between two samples go to the nearer one.
    const int64_t between = samples.empty() ? 0 : index - samples.back().index - 1;
    if (!samples.empty()) samples.back().times += between / 2;
    samples.push_back({index, 1 + between - between / 2});
  };
  for (const int64_t end : ends) {
    const int64_t start = samples.empty() ? 0 : samples.back().index;
    const int64_t gap = end - start;
    // A step midway between two samples has no nearer one, so a short even gap gets a further
    // sample. So does a long gap over which the context more than doubles.
    const bool has_a_tie = gap % 2 == 0 && gap < 32;
    const bool doubles = first + end * stride > 2 * (first + start * stride) && gap >= 32;
    if (gap > 1 && (has_a_tie || doubles)) add(start + (gap / 2 | 1));
    add(end);
  }
  return samples;
}

Workload planned(const Config& config, Workload workload) {
  check_runs_blocks(config, workload);
  if (!workload.generation) return workload;
  const Generation& asked = *workload.generation;
  workload.steps = steps_of(asked, asked.chunk.value_or(chunk_for(asked, config)));
  workload.graph = graph_of(asked, workload.steps);
  return workload;
}

}  // namespace npusim
