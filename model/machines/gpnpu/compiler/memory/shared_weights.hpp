#pragma once

#include <set>

#include "graph/graph.hpp"
#include "machines/gpnpu/parameters.hpp"

namespace npusim::gpnpu {

/// The weights that several convolutions or matrix products read in one stored form, and that are
/// small enough to wait in the OCM from the first of them to the last. Those that the turns of a
/// loop share are left out, as the lowering always holds them.
std::set<TensorId> shared_weights(const Graph& graph, const Parameters& chip);

}  // namespace npusim::gpnpu
