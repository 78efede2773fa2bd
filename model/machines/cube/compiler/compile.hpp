#pragma once

#include "machines/cube/compiler/tiling.hpp"

namespace npusim::cube {

/// One kernel for each group of ops.
Program compile(const OpGraph& graph, const std::vector<std::vector<OpId>>& groups,
                CubeTiler& tiler, const Parameters& chip);

}  // namespace npusim::cube
