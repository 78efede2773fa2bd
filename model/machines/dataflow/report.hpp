#pragma once

#include "graph/workload.hpp"
#include "machines/dataflow/hardware/measurements.hpp"
#include "results/result.hpp"

namespace npusim::dataflow {

/// One job, compiled and simulated.
struct Outcome {
  Network network;
  Program program;
  Measurements measured;
  double cycles_per_frame = 0;  ///< With batches back to back.
};

/// The nodes of the outcomes' networks must be those of `workload`.
Result report(const Workload& workload, const Parameters& chip,
              const std::vector<Outcome>& outcomes);

}  // namespace npusim::dataflow
