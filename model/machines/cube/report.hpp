#pragma once

#include <optional>

#include "machines/cube/compiler/fusion.hpp"
#include "machines/cube/program.hpp"
#include "machines/jobs.hpp"

namespace npusim::cube {

/// A job's ops grouped into kernels, and the program that runs the kernels.
struct Grouping {
  std::vector<std::vector<OpId>> groups;
  Program program;
};

struct CompiledJob {
  OpGraph graph;
  std::vector<Fusion> fusions;
  Grouping fused;
  /// The same job without fusion, set only where fusion's gain is measured. The names of its
  /// statistics begin with kUnfused.
  std::optional<Grouping> unfused;
};
constexpr const char* kUnfused = "unfused.";

using Run = JobRun<CompiledJob>;

/// The nodes of the user's graph that these ops stand for.
std::vector<NodeId> nodes_of(const Run& run, const std::vector<OpId>& ops);
/// The ops' types as a chain, such as "Conv2D+Relu".
std::string types_of(const Run& run, const std::vector<OpId>& ops);

Result report(const Workload& workload, const Parameters& chip, const std::vector<Run>& runs);

}  // namespace npusim::cube
