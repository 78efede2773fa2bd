#pragma once

#include <map>

#include "patterns/patterns.hpp"

namespace npusim {

/// Whether a node's result holds only copies of its first input, as of keys for several heads.
bool repeats_its_input(const Graph& graph, const Node& node);

/// The path by which keys or values reach an attention.
struct CacheTrail {
  std::vector<TensorId> tensors;  ///< All on the path, and on that of the new rows.
  std::optional<TensorId> input;  ///< The graph input that holds the earlier rows, if any.
  int64_t new_elements = 0;       ///< Elements that a Concat or a scatter appends.
  bool grows = false;             ///< Whether a Concat does.
};
CacheTrail trail_of(const Graph& graph, TensorId operand);

/// The inputs of fixed length of which an attention sees only a share, and nothing reads the rest.
std::map<TensorId, double> partly_read_inputs(const Graph& graph, const Pattern& attention);

/// Whether a node stacks two tensors along a new first axis, as keys on values.
bool stacks_two(const Graph& graph, const Node& node);
/// Rewrites the update of a cache that stacks keys and values as one append.
void simplify_stacked_caches(Graph& graph);

/// Marks as state the inputs and the outputs that hold an attention's keys and values.
void mark_caches(Graph& graph);
/// In a graph with state, rewrites exported updates that would copy a whole cache or mask.
void simplify_cache_updates(Graph& graph);
/// A mask that tells only at run time how much of a cache of fixed length is filled, if any.
std::optional<TensorId> unknown_fill_of_a_cache(const Graph& graph);

}  // namespace npusim
