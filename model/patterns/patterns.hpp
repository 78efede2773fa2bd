#pragma once

#include <vector>

#include "graph/graph.hpp"
#include "graph/visibility.hpp"

namespace npusim {

/// Nodes that together are one known function, whether the file names it or spells it out. They are
/// found by structure, never by name, and nothing outside reads their inner results.
struct Pattern {
  enum class Kind {
    silu,
    gelu,
    layer_norm,
    rms_norm,
    group_norm,
    attention,
    decode,
    rotary,
    sampling
  };

  Kind kind = Kind::silu;
  std::vector<NodeId> nodes;  ///< In the graph's order.
  /// An activation or a norm: its operand. Attention: query, key, value, then any masks.
  /// A decode: the score maps, then the other maps. A rotary embedding: its operand, then its
  /// tables. A sampling: each level's map, then each level's points, then the weights.
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;

  Axes axes;           ///< A layer or RMS norm: the axes that it normalizes.
  int64_t groups = 1;  ///< A group norm; an instance norm has one for each channel.

  struct Attention {
    int64_t heads = 1;    ///< Key and value heads, times the graph's own batch.
    int64_t queries = 1;  ///< For each key head, over all the query heads that share it.
    int64_t keys = 1;
    int64_t key_size = 1;
    int64_t value_size = 1;
    int64_t query_axis = 0;  ///< Of the output.
    NodeId softmax = kNoNode;
    /// Whether it has a cache or a causal mask. If so, or if heads share keys,
    /// the pattern's keys and values are the tensors before any Expand, Slice, Cast or Transpose.
    bool is_of_a_decoder = false;
    Visibility visibility = {};
    /// Whether a mask whose values are not known was taken to be causal.
    bool presumes_causal = false;
    int64_t caps = 0;  ///< Nonlinear functions of each score, before its softmax.
    /// Further arithmetic on each score, beside its scale and one step for each mask or bias.
    int64_t score_steps = 0;
    int64_t score_divisions = 0;
  } attention;

  struct Decode {
    int64_t score_maps = 0;
    int64_t selected = 0;
  } decode;

  struct Sampling {
    int64_t levels = 1;
    int64_t heads = 1;  ///< Times the graph's own batch.
    int64_t channels = 1;
    int64_t queries = 1;
    int64_t points = 1;  ///< Of a query, on all levels.
    int64_t pixels = 1;  ///< Of all levels.
    int64_t taps = 1;    ///< Of a point.

    int64_t samples() const { return heads * queries * points; }
  } sampling;

  bool is_norm() const {
    return kind == Kind::layer_norm || kind == Kind::rms_norm || kind == Kind::group_norm;
  }
};

std::string_view name_of(Pattern::Kind kind);

/// Whether a node is a TopK over scores from flattened maps, as a detector's decode has.
bool selects_among_maps(const Graph& graph, const Node& node);

/// For each node, the MACs of one run that go into scores which a mask hides.
std::vector<int64_t> masked_macs_of(const Graph& graph);

/// The pattern that consists of just these nodes, which are in the graph's order.
std::optional<Pattern> pattern_made_of(const Graph& graph, const std::vector<NodeId>& nodes);

/// All of a graph's patterns. No node is in two.
class Patterns {
 public:
  explicit Patterns(const Graph& graph);

  const std::vector<Pattern>& all() const { return patterns_; }
  /// Null for a node outside every pattern.
  const Pattern* containing(NodeId node) const {
    return owners_[node] < 0 ? nullptr : &patterns_[owners_[node]];
  }

 private:
  std::vector<Pattern> patterns_;
  std::vector<int64_t> owners_;
};

}  // namespace npusim
