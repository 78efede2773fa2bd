#pragma once

#include "graph/graph.hpp"

namespace npusim {

/// Whether a node's result holds only copies of its first input, as of keys for several heads.
bool repeats_its_input(const Graph& graph, const Node& node);

/// The path by which keys or values reach an attention.
struct CacheTrail {
  std::vector<TensorId> tensors;  ///< All on the path, and on that of the new rows.
  std::optional<TensorId> input;  ///< The graph input that holds the earlier rows, if any.
  int64_t new_elements = 0;       ///< Elements that a Concat or a scatter appends.
};
CacheTrail trail_of(const Graph& graph, TensorId operand);

/// Marks as state the inputs and the outputs that hold an attention's keys and values.
void mark_caches(Graph& graph);
/// In a graph with state, rewrites exported updates that would copy a whole cache or mask.
void simplify_cache_updates(Graph& graph);

}  // namespace npusim
