#pragma once

#include "fabric/event_budget.hpp"
#include "machines/dataflow/network.hpp"
#include "machines/dataflow/parameters.hpp"
#include "workloads/workload.hpp"

namespace npusim::dataflow {

/// Fuses what the chip fuses, and leaves to the host what it refuses. The network may be empty.
Network lower_graph(const Workload& workload, const Parameters& chip);

/// Charges the budget for simulating so many frames. Compiling takes time for each row too.
void spend_on_rows(EventBudget& budget, const Network& network, int64_t frames);
/// Roughly how many events a simulation of `frames` frames takes.
double count_events(const Network& network, int64_t frames);

}  // namespace npusim::dataflow
