#pragma once

#include "machines/cube/compiler/op_graph.hpp"
#include "machines/cube/compiler/switch_file.hpp"

namespace npusim::cube {

/// A place where a pass matched.
struct Fusion {
  std::string_view pass;
  std::vector<OpId> ops;
  std::string reason;  ///< Why it did not fuse, or "".
};

/// The names of the fusion passes, in the order in which they run.
std::vector<std::string> pass_names();

std::vector<Fusion> run_passes(const OpGraph& graph, const Parameters& chip,
                               const Switches& switches);

/// The ops of each kernel, in an order in which the kernels can run.
std::vector<std::vector<OpId>> group_into_kernels(const OpGraph& graph,
                                                  const std::vector<Fusion>& fusions);

}  // namespace npusim::cube
