// Deformable attention samples maps at a few points for each query, weighs the samples and sums
// them. Each level of a pyramid has a GridSample of its own.
#include "core/containers.hpp"
#include "graph/geometry.hpp"
#include "patterns/matchers.hpp"

namespace npusim {
namespace {

/// Takes in the reshapes and joins behind `samples`, and gives false unless they all begin at a
/// GridSample of a plane.
bool take_samplers(const Graph& graph, TensorId samples, int steps_left, Pattern& pattern,
                   std::vector<const Node*>& samplers) {
  const Node* node = graph.producer(samples);
  if (node == nullptr || graph.sole_consumer(samples) == nullptr || steps_left == 0 ||
      contains(pattern.nodes, graph.id_of(*node)))
    return false;
  pattern.nodes.push_back(graph.id_of(*node));
  if (node->is("GridSample")) {
    samplers.push_back(node);
    return graph.shape(samples).size() == 4;
  }
  return (node->is(Family::reshape) || node->is("Concat")) &&
         all_of(node->inputs, [&](TensorId input) {
           return take_samplers(graph, input, steps_left - 1, pattern, samplers);
         });
}

}  // namespace

std::optional<Pattern> match_sampling(const Graph& graph, const Node& sum) {
  const Node* weighing = sum.is("ReduceSum") ? graph.producer(sum.inputs[0]) : nullptr;
  if (weighing == nullptr || !weighing->is("Mul") || graph.sole_consumer(sum.inputs[0]) == nullptr)
    return std::nullopt;
  const Shape& weighed = graph.shape(sum.inputs[0]);
  const size_t side = graph.shape(weighing->inputs[0]) == weighed ? 0 : 1;
  const TensorId weights = weighing->inputs[1 - side];
  Pattern pattern;
  pattern.kind = Pattern::Kind::sampling;
  pattern.nodes = {graph.id_of(sum), graph.id_of(*weighing)};
  std::vector<const Node*> samplers;
  constexpr int most_steps = 6;
  if (!take_samplers(graph, weighing->inputs[side], most_steps, pattern, samplers))
    return std::nullopt;

  const Shape& first = graph.shape(samplers[0]->outputs[0]);
  Pattern::Sampling& sizes = pattern.sampling;
  sizes = {count_of(samplers),
           first[0],
           first[1],
           first[2],
           0,
           0,
           taps_of_a_sample(graph.signature(*samplers[0]))};
  for (const Node* sampler : samplers) {
    const Shape& own = graph.shape(sampler->outputs[0]);
    if (!std::equal(own.begin(), own.end() - 1, first.begin()) ||
        taps_of_a_sample(graph.signature(*sampler)) != sizes.taps)
      return std::nullopt;
    sizes.points += own.back();
    sizes.pixels += span_of(graph.shape(sampler->inputs[0]), 2, 4);
  }
  // The sum goes over the points alone, and all channels of a head share a point's weight.
  const Axes summed = reduced_axes(graph.signature(sum));
  if (summed.empty() || span_of(weighed, summed[0], count_of(weighed)) != sizes.points ||
      graph.elements(sum.outputs[0]) * sizes.points != product(weighed) ||
      graph.elements(weights) != sizes.samples() ||
      product(weighed) != sizes.samples() * sizes.channels)
    return std::nullopt;
  for (const size_t operand : {0U, 1U}) {
    for (const Node* sampler : samplers) pattern.inputs.push_back(sampler->inputs[operand]);
  }
  pattern.inputs.push_back(weights);
  pattern.outputs = sum.outputs;
  return pattern;
}

}  // namespace npusim
