#include "driver/request.hpp"

#include <set>

#include "core/errors.hpp"
#include "core/log.hpp"
#include "driver/prefill_chunk.hpp"
#include "driver/simulator.hpp"
#include "io/text.hpp"
#include "workloads/route.hpp"

namespace npusim {
namespace {

std::vector<Step> steps_of(const Generation& asked, int64_t chunk) {
  std::vector<int64_t> windows;
  for (const generative::Layers& layers : asked.model.decoder.layers)
    windows.push_back(layers.window());
  const int64_t prompt = asked.prompt_tokens();
  // The last chunk ends the prompt, so it stands for no other.
  const int64_t earlier = (prompt - 1) / chunk;
  std::vector<Step> steps = asked.encoding_steps();
  for (const Sample& sample : samples_of(earlier, chunk, chunk, windows))
    steps.push_back({RequestPhase::prefill, chunk, sample.index * chunk, sample.times});
  steps.push_back({RequestPhase::prefill, prompt - earlier * chunk, earlier * chunk});
  for (const Sample& sample : samples_of(asked.generate, prompt + 1, 1, windows))
    steps.push_back({RequestPhase::decode, 1, prompt + sample.index, sample.times});
  append(steps, asked.denoising_steps());
  return steps;
}

/// The step that begins a request's loop: an action expert's first, or else the prompt's last,
/// which has the weights of all decoding steps.
size_t start_of_loop(const std::vector<Step>& steps) {
  size_t first = steps.size() - 1;
  while (steps[first].phase == RequestPhase::decode) --first;
  return first;
}

bool has_nested_blocks_or_a_loop(const Graph& graph) {
  return any_of(graph.nodes(), [](const Node& node) {
    return node.block.times > 1 &&
           (node.block.nest.size() > 1 || node.block.sets() < node.block.times);
  });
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
  if (!needs_planning(workload)) return workload;
  const DecoderFacts facts = machine_of(config).decoder_facts(config);
  const RoomForWeights room{facts.room_for_weights, facts.precision};
  if (!workload.generation) {
    workload.steps = route_through(workload.graph, room);
    return workload;
  }
  const Generation& asked = *workload.generation;
  workload.steps = steps_of(asked, prefill_chunk_for(asked, config));
  workload.graph = graph_of(asked, workload.steps);
  keep_loop_weights(workload.steps, start_of_loop(workload.steps), workload.graph, room);
  return workload;
}

bool needs_planning(const Workload& workload) {
  return workload.steps.empty() &&
         (workload.generation || has_nested_blocks_or_a_loop(workload.graph));
}

}  // namespace npusim
