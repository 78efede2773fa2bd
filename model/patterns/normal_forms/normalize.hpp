// Exporters spell one computation in several ways. Every machine gets the same one.
#pragma once

#include "patterns/rewriter.hpp"

namespace npusim {

/// Replaces each spelling below. What takes its place has the name of its first or only layer.
void normalize(Graph& graph);

// Each gives the rewrite of the last node of a spelling, or null.

/// A pool whose one window is the whole map becomes a global pool.
Rewrite as_global_pool(const Graph& graph, const Node& node);
/// So does a mean or a maximum of a flattened map, or of its rows and then of its column.
Rewrite as_global_reduction(const Graph& graph, const Node& node);
/// A Transpose among reshapes moves to the side that has fewer axes, as between tokens and a map.
Rewrite as_plainest_transpose(const Graph& graph, const Node& node);
/// A convolution between a space-to-batch and a batch-to-space becomes a dilated one.
Rewrite as_dilated_convolution(const Graph& graph, const Node& node);
/// Equal branches on the parts of a map, which a Concat joins again, become one with groups.
Rewrite as_grouped_convolution(const Graph& graph, const Node& node);

/// Whether a node changes each element of a map by itself, with constants for the channels at most.
bool works_by_channel(const Graph& graph, const Node& node);
/// The shape of a constant that has one number for each channel of `map`.
Shape per_channel(const Shape& map);

}  // namespace npusim
