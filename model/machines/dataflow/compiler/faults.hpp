// What Hailo's compiler refuses, or compiles into a program that computes wrong results.
#pragma once

#include "machines/dataflow/parameters.hpp"
#include "patterns/rewriter.hpp"
#include "results/check_report.hpp"
#include "workloads/workload.hpp"

namespace npusim::dataflow {

struct Fault {
  NodeId node = kNoNode;
  Finding finding;
  /// The workaround as a change of the graph, at `rewrite_at`, where there is one.
  Rewrite rewrite = nullptr;
  NodeId rewrite_at = kNoNode;
};

/// Findings for the operators that the reader left out because they have no static shape.
std::vector<Finding> unread_findings(const Workload& workload);

/// The faults, in the order of the graph.
std::vector<Fault> faults_in(const Graph& graph, const Parameters& chip);

}  // namespace npusim::dataflow
