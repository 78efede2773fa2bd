#include "workloads/route.hpp"

#include <map>
#include <set>

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "graph/storage.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// By the block's number, one set of its weights. Nothing for a block with experts, as its turns
/// read different weights.
using WeightsOfBlocks = std::map<int64_t, std::optional<Bytes>>;

WeightsOfBlocks weights_of_blocks(const Graph& graph, Precision fallback) {
  WeightsOfBlocks all;
  for (const auto& [block, nodes] : blocks_of(graph)) {
    Bytes size;
    bool has_experts = false;
    std::set<TensorId> seen;
    for (const NodeId id : nodes) {
      const Node& node = graph.node(id);
      has_experts = has_experts || node.is(Family::experts);
      // A table that is only looked up stays in DDR.
      if (node.is("Gather")) continue;
      for (const TensorId input : node.inputs) {
        if (graph.tensor(input).is_constant() && seen.insert(input).second)
          size += stored_size(graph, node, input, precision_of(graph, node, fallback));
      }
    }
    all[block.number] = has_experts ? std::nullopt : std::optional(size);
  }
  return all;
}

/// The weights of `blocks`, each of which has `times` sets of them, if they fit. Otherwise 0.
Bytes weights_to_keep(const std::vector<Block>& blocks, const WeightsOfBlocks& weights,
                      Bytes room) {
  Bytes all;
  for (const Block& block : blocks) {
    const std::optional<Bytes>& own = weights.at(block.number);
    if (!own) return {};
    all += *own * block.times;
  }
  return all <= room ? all : Bytes();
}

/// Makes one loop of the steps from `first` on. Those before `later` are its first turn, in which
/// an inner loop may already have set its own first turn apart.
void mark_turns(std::vector<Step>& steps, size_t first, size_t later, Bytes weights) {
  std::set<int64_t> run_again;
  for (size_t index = later; index < steps.size(); ++index) {
    steps[index].weights = {weights, true};
    for (const Block& block : steps[index].blocks) run_again.insert(block.number);
  }
  for (size_t index = first; index < later; ++index) {
    steps[index].weights.size = weights;
    for (Block& block : steps[index].blocks) {
      if (!steps[index].weights.have_arrived && run_again.count(block.number) > 0)
        block.number += kFirstTurn;
    }
  }
}

class RouteWriter {
 public:
  RouteWriter(const Graph& graph, RoomForWeights room)
      : blocks_(mapped(blocks_of(graph), [](const auto& block) { return block.first; })),
        weights_(weights_of_blocks(graph, room.precision)),
        room_(room.size) {}

  std::vector<Step> route() const { return one_pass(0, blocks_.size(), 0, room_); }

 private:
  static void check_length(double visits) {
    if (visits > real(limits::kRepetitions))
      fail("written out, its nested blocks are more than the limit of {}",
           with_commas(limits::kRepetitions));
  }

  static double visits_in(const std::vector<Step>& steps, bool counts_each_pass) {
    double visits = 0;
    for (const Step& step : steps)
      visits += real(count_of(step.blocks)) * real(counts_each_pass ? step.times : 1);
    return visits;
  }

  static std::vector<Step> repeated(const std::vector<Step>& steps, int64_t times) {
    if (times == 1) return steps;
    std::vector<Step> all;
    if (any_of(steps, [](const Step& step) { return !step.weights.size.zero(); })) {
      check_length(visits_in(steps, false) * real(times));
      for (int64_t turn = 0; turn < times; ++turn) append(all, steps);
      return all;
    }
    check_length(visits_in(steps, true));
    Step& whole = all.emplace_back();
    for (const Step& step : steps) {
      for (int64_t pass = 0; pass < step.times; ++pass) append(whole.blocks, step.blocks);
    }
    whole.times = times;
    return all;
  }

  /// Through the blocks `first` to `end` - 1, whose outermost `depth` repetitions are the same.
  std::vector<Step> one_pass(size_t first, size_t end, size_t depth, Bytes room) const {
    std::vector<Step> steps;
    for (size_t next = first; first < end; first = next) {
      const std::vector<Repetition>& nest = blocks_[first].nest;
      const auto lies_within = [&](const Block& block) {
        return depth < std::min(nest.size(), block.nest.size()) &&
               block.nest[depth].id == nest[depth].id;
      };
      for (++next; next < end && lies_within(blocks_[next]);) ++next;
      append(steps, all_turns(first, next, depth, room));
      check_length(visits_in(steps, false));
    }
    return steps;
  }

  /// Of the repetition at `depth` around the blocks `first` to `end` - 1, or of a lone block.
  std::vector<Step> all_turns(size_t first, size_t end, size_t depth, Bytes room) const {
    const Block& lead = blocks_[first];
    const auto is_a_loop = [](const Repetition& around) { return around.is_a_loop; };
    if (end == first + 1 &&
        std::none_of(lead.nest.begin() + static_cast<int64_t>(depth), lead.nest.end(), is_a_loop)) {
      Step step;
      step.blocks = {sets_within(lead, depth)};
      return {step};
    }
    const Repetition& around = lead.nest[depth];
    Bytes kept;
    if (around.is_a_loop && around.times > 1) {
      const auto sets = [&](size_t index) { return sets_within(blocks_[index], depth); };
      kept = weights_to_keep(mapped(sequence(first, end), sets), weights_, room);
    }
    std::vector<Step> steps = one_pass(first, end, depth + 1, room);
    if (kept.zero()) return repeated(steps, around.times);
    const size_t later = steps.size();
    append(steps, repeated(one_pass(first, end, depth + 1, Bytes()), around.times - 1));
    mark_turns(steps, 0, later, kept);
    return steps;
  }

  /// The block, as often as it has sets of weights from `depth` inwards.
  static Block sets_within(const Block& block, size_t depth) {
    Block sets{block.number};
    for (; depth < block.nest.size(); ++depth)
      sets.times *= block.nest[depth].is_a_loop ? 1 : block.nest[depth].times;
    return sets;
  }

  const std::vector<Block> blocks_;
  const WeightsOfBlocks weights_;
  const Bytes room_;
};

}  // namespace

std::vector<Step> route_through(const Graph& graph, RoomForWeights room) {
  return RouteWriter(graph, room).route();
}

void keep_loop_weights(std::vector<Step>& steps, size_t first, const Graph& graph,
                       RoomForWeights room) {
  if (first + 1 == steps.size() && steps[first].times == 1) return;
  const Bytes weights =
      weights_to_keep(steps[first].blocks, weights_of_blocks(graph, room.precision), room.size);
  if (weights.zero()) return;
  if (steps[first].times > 1) {
    steps.insert(steps.begin() + static_cast<int64_t>(first), Step(steps[first]));
    steps[first].times = 1;
    --steps[first + 1].times;
  }
  mark_turns(steps, first, first + 1, weights);
}

}  // namespace npusim
