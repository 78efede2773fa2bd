#pragma once

#include "graph/workload.hpp"
#include "machines/dataflow/network.hpp"
#include "machines/dataflow/parameters.hpp"

namespace npusim::dataflow {

/// Fuses what the chip fuses, and leaves to the host what it refuses. The network may be empty.
Network lower_graph(const Workload& workload, const Parameters& chip);

/// Refuses so many frames as would take too long to simulate.
void check_rows(const Network& network, int64_t frames);

}  // namespace npusim::dataflow
