// What an operator costs on a vector DSP or a CPU.
#pragma once

#include "graph/graph.hpp"
#include "machines/npu/parameters.hpp"

namespace npusim::npu {

/// An operator's instructions, summed over the lanes, beside its MACs. They are assumed.
double lane_instructions_of(const Graph& graph, const Node& node, const Parameters& chip);
/// The share of one of its inputs that an operator reads.
double share_read(const Graph& graph, const Node& node, TensorId input);

/// How often the fallback reads an input with elements of `width` bytes, as its memory is small.
int64_t times_read(const Graph& graph, const Node& node, TensorId input, int64_t width,
                   const Parameters& chip);

}  // namespace npusim::npu
