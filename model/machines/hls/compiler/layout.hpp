// Which axes of a tensor are the batch, the channels and the pixels.
#pragma once

#include "workloads/workload.hpp"

namespace npusim::hls {

/// The first dimension of the first input, which hls4ml takes for the batch. 1 for a vector.
/// A sequence that is exported with its steps first has its batch second.
int64_t leading_size(const Graph& graph);

/// How many inferences one run of the graph holds: `leading_size`, unless the network mixes values
/// along that axis. In independent kernels, the rows of a product are not taken for a batch.
int64_t inferences_of(const Workload& workload);

/// The axes of a node's result that run over pixels. Its channels come first, unless a layout
/// transpose nearby shows that they come last.
Axes pixel_axes(const Graph& graph, const Node& node);

}  // namespace npusim::hls
