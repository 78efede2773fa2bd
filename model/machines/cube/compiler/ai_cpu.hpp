// The AI CPU is a general processor on the chip, for the operators that the cores do not take.
#pragma once

#include "graph/graph.hpp"
#include "machines/cube/parameters.hpp"

namespace npusim::cube {

/// For each node, whether it runs on the AI CPU.
std::vector<bool> nodes_on_the_cpu(const Graph& graph, const Parameters& chip);

/// The AI CPU's time for a node, over `copies` runs of the graph.
double cpu_seconds(const Graph& graph, const Node& node, int64_t copies, const Parameters& chip);

}  // namespace npusim::cube
