#pragma once

#include "driver/simulator.hpp"

namespace npusim {

/// What became of an operator in `result`, which is that of this config and workload. The
/// compiler's `reasons` come last.
Explanation explain(const Config& config, const Workload& workload, const Result& result,
                    NodeId node, const Explanation& reasons);

}  // namespace npusim
