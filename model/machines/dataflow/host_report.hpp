// What a result says of the operators that the chip leaves to its host.
#pragma once

#include "results/result.hpp"
#include "workloads/workload.hpp"

namespace npusim::dataflow {

/// Names those operators, `Workload::unread` included, and gives the share that was timed.
void add_host(Result& result, const Workload& workload, const std::vector<NodeId>& on_host);

}  // namespace npusim::dataflow
