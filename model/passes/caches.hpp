#pragma once

#include "graph/graph.hpp"

namespace npusim {

/// Whether a node's result holds only copies of its first input, as of keys for several heads.
bool repeats_its_input(const Graph& graph, const Node& node);

/// The way by which keys or values come to an attention.
struct CacheTrail {
  std::vector<TensorId> tensors;  ///< On that way, those of the new rows included.
  std::optional<TensorId> input;  ///< Of the graph, where the earlier rows come from one.
  int64_t new_elements = 0;       ///< That a Concat or a scatter adds to it.
};
CacheTrail trail_of(const Graph& graph, TensorId operand);

/// Marks as state the inputs and the outputs that hold an attention's keys and values.
void mark_caches(Graph& graph);
/// In a graph with state, replaces the spellings that would copy a whole cache or mask.
void simplify_cache_updates(Graph& graph);

}  // namespace npusim
