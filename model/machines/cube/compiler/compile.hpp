#pragma once

#include "machines/cube/compiler/op_graph.hpp"
#include "machines/cube/program.hpp"

namespace npusim::cube {

/// One kernel for each group of ops.
Program compile(const OpGraph& graph, const std::vector<std::vector<OpId>>& groups,
                const Parameters& chip);

}  // namespace npusim::cube
