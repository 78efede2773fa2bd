// The order in which a workload's blocks run, and the loops that keep their weights on the chip.
#pragma once

#include "workloads/workload.hpp"

namespace npusim {

/// What a chip offers a loop for its weights.
struct RoomForWeights {
  Bytes size = {};
  Precision precision = Precision::int8;  ///< Of float32 operators.
};

/// The steps through a graph's nested blocks. Refuses a route that is too long to write out.
std::vector<Step> route_through(const Graph& graph, RoomForWeights room);

/// Takes the steps from `first` on as the turns of one loop, which all have the same weights. If
/// those fit, the first pass fetches them and the others find them on the chip.
void keep_loop_weights(std::vector<Step>& steps, size_t first, const Graph& graph,
                       RoomForWeights room);

}  // namespace npusim
