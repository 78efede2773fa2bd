#pragma once

#include "machines/cube/parameters.hpp"
#include "passes/patterns.hpp"

namespace npusim::cube {

/// Vector passes for each element of the node's first output.
double passes_per_result(const Graph& graph, const Node& node, const Parameters& chip);
double norm_passes(const Pattern& norm);

/// The share of its first input that a node reads.
double share_read(const Graph& graph, const Node& node);

}  // namespace npusim::cube
