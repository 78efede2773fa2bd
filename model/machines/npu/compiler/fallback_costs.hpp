// What an operator costs on a vector DSP or a CPU.
#pragma once

#include "graph/graph.hpp"
#include "machines/npu/parameters.hpp"

namespace npusim::npu {

/// An operator's instructions, summed over the lanes, beside its MACs. They are assumed.
double lane_instructions_of(const Graph& graph, const Node& node, const Parameters& chip);
/// The share of one of its inputs that an operator reads.
double share_read(const Graph& graph, const Node& node, TensorId input);

}  // namespace npusim::npu
