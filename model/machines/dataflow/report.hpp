#pragma once

#include "machines/dataflow/program.hpp"
#include "machines/jobs.hpp"

namespace npusim::dataflow {

/// The network's nodes are those of the whole workload.
struct CompiledJob {
  Network network;
  Program program;
};

/// Begins the statistics of frames back to back, which a job of one context has.
constexpr const char* kSteady = "steady.";

/// With batches back to back.
double cycles_per_frame(const CompiledJob& compiled, const Statistics& statistics);

Result report(const Workload& workload, const Parameters& chip,
              const std::vector<JobRun<CompiledJob>>& runs);

}  // namespace npusim::dataflow
