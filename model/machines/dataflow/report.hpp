#pragma once

#include "machines/dataflow/program.hpp"
#include "machines/jobs.hpp"

namespace npusim::dataflow {

/// The node ids in `network` refer to the whole workload's graph, not the job's.
struct CompiledJob {
  Network network;
  Program program;
};

/// The prefix of the statistics of frames back to back. Only a job of one context has them.
constexpr const char* kSteady = "steady.";

/// The cycles from frame to frame, with batches back to back.
double cycles_per_frame(const CompiledJob& compiled, const Statistics& statistics);

Result report(const Workload& workload, const Parameters& chip,
              const std::vector<JobRun<CompiledJob>>& runs);

}  // namespace npusim::dataflow
