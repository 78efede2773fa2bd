#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/containers.hpp"
#include "core/diagnostic.hpp"
#include "graph/counts.hpp"
#include "graph/graph.hpp"

namespace npusim {

/// An operator left to the host: its result has no static shape, or it follows such an operator.
struct UnreadOperator {
  std::string name;
  std::string type;
  bool follows_another = false;
};

struct Generation;

/// The weights of a loop that keeps them on the chip.
struct LoopWeights {
  Bytes size = {};            ///< Zero outside such a loop.
  bool have_arrived = false;  ///< False in the first turn, which fetches them.
};

/// Added to the number of a block in such a first turn, if later turns run the block too.
constexpr int64_t kFirstTurn = int64_t{1} << 40;

/// The parts of a request to a generative model, in their order.
enum class RequestPhase { encoder, cross_cache, prefill, decode, denoise };
std::string_view name_of(RequestPhase phase);

/// One pass through some blocks, and how many such passes it stands for. Only a generative model's
/// steps have a phase and tokens.
struct Step {
  RequestPhase phase = RequestPhase::decode;
  int64_t tokens = 1;  ///< Of each sequence.
  int64_t past = 0;    ///< Earlier tokens of each sequence.
  int64_t times = 1;
  std::vector<Block> blocks = {};  ///< In their order, with their repetitions in one such pass.
  LoopWeights weights = {};
};

/// A graph, and how often one invocation runs it.
struct Workload {
  std::string name;
  Graph graph;
  /// Runs of the graph in a batch. They share weights, and a compiler may interleave them.
  int64_t copies = 1;
  /// The graph is a list of separate kernels, each timed alone, and not one network.
  bool independent = false;
  /// Identifies the graph and the batch, whatever file they came from.
  std::string hash;
  /// What reading assumed or ignored.
  std::vector<Diagnostic> notices;
  /// Operators left out of the graph because the machine's host runs them.
  std::vector<UnreadOperator> unread = {};
  /// Set for a generative model. After reading, the graph is a sample of it. Before a machine runs
  /// it, the graph is rebuilt to hold all the `steps` that stand for the request.
  std::shared_ptr<const Generation> generation = nullptr;
  /// The order in which the blocks run. Planning for a chip sets it.
  std::vector<Step> steps = {};

  int64_t batch() const;
  int64_t macs() const { return checked_mul(copies, macs_of(graph)); }
  /// How often a node runs in one invocation.
  int64_t runs_of(const Node& node) const { return checked_mul(copies, node.block.times); }
  int64_t macs(const Node& node) const { return checked_mul(runs_of(node), macs_of(graph, node)); }
  /// Whether it is several blocks, or one that repeats.
  bool has_blocks() const;

  /// A tensor's shape for the whole batch.
  Shape batched_shape(TensorId tensor) const {
    Shape shape = graph.shape(tensor);
    if (copies == 1) return shape;
    const auto [frames, axis] = batching_of(graph);
    if (axis < count_of(shape) && shape[axis] == frames) {
      shape[axis] *= copies;
    } else {
      shape.insert(shape.begin(), copies);
    }
    return shape;
  }
};

/// What a machine compiles and times as one.
struct Job {
  Workload workload;
  std::vector<NodeId> source_nodes;  ///< For each of its nodes, the one in the whole workload.
  Block block = {};                  ///< In the job's own graph nothing repeats.
  LoopWeights weights = {};
  int64_t other_runs = 0;  ///< Of the same block, in the job of its loop's other turns.
  /// For an independent kernel: the first earlier job that differs from it only in names, if any.
  std::optional<size_t> twin = std::nullopt;

  /// Its part of an amount that is for all runs of its block.
  int64_t own_part(int64_t amount) const {
    return scaled(amount, block.times, block.times + other_runs);
  }
  /// What follows the name of each of its layers.
  const char* suffix() const { return block.number >= kFirstTurn ? " (first turn)" : ""; }
  std::vector<NodeId> in_source(const std::vector<NodeId>& nodes) const {
    return mapped(nodes, [&](NodeId id) { return source_nodes[id]; });
  }
};

/// The nodes of each block. A block that only reshapes has no work, and joins a neighbour.
std::vector<std::pair<Block, std::vector<NodeId>>> blocks_of(const Graph& graph);

/// A network is one job, or one for each of its blocks. Each connected part of a list of
/// independent kernels is one.
std::vector<Job> jobs_of(const Workload& workload);

}  // namespace npusim
