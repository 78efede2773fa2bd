// Exporters spell one computation in several ways. Every machine gets the same one.
#pragma once

#include "patterns/rewriter.hpp"

namespace npusim {

/// Replaces each spelling below. What takes its place has the name of its first or only layer.
void normalize(Graph& graph);

// Each gives the rewrite of the last node of a spelling, or null.

/// A pool whose one window is the whole map becomes a global pool.
Rewrite as_global_pool(const Graph& graph, const Node& node);
/// A Transpose among reshapes moves to the side that has fewer axes, as between tokens and a map.
Rewrite as_plainest_transpose(const Graph& graph, const Node& node);
/// A convolution between a space-to-batch and a batch-to-space becomes a dilated one.
Rewrite as_dilated_convolution(const Graph& graph, const Node& node);
/// Equal convolutions of the parts of a map, which a Concat joins again, become a grouped one.
Rewrite as_grouped_convolution(const Graph& graph, const Node& node);

/// Whether a node changes each element of a map by itself, with constants for the channels at most.
bool works_by_channel(const Graph& graph, const Node& node);
/// A copy of `node` that reads `map` in the place of its variable operand.
Node reading(const Emitter& emit, Node node, TensorId map);

}  // namespace npusim
