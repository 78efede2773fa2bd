#pragma once

#include "graph/workload.hpp"
#include "machines/dataflow/network.hpp"
#include "machines/dataflow/parameters.hpp"

namespace npusim::dataflow {

/// Fuses what the chip fuses, and leaves to the host what it refuses. The network may be empty.
Network lower_graph(const Workload& workload, const Parameters& chip);

}  // namespace npusim::dataflow
