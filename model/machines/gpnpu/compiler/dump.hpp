// Programs in the form of a mapping file, for --dump-program and --explain.
#pragma once

#include "machines/gpnpu/compiler/compile.hpp"

namespace npusim::gpnpu {

/// The JSON of all of a workload's programs.
class ProgramDump {
 public:
  /// `job` is one of the workload whose graph is `source`.
  void add(const Compiled& compiled, const Job& job, const Graph& source);
  std::string text() const;

 private:
  std::vector<std::string> plans_;
  std::vector<std::string> regions_;
};

/// "{packing: none, partitions: 2, ...}", for a region of the plan.
std::string mapping_yaml(const Plan& plan, const FusedGroup& fused, const Mapping& mapping);
/// The whole entry of a mapping file's `regions`.
std::string region_yaml(const Plan& plan, const FusedGroup& fused, const Graph& graph);

}  // namespace npusim::gpnpu
