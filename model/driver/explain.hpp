#pragma once

#include "driver/simulator.hpp"

namespace npusim {

/// Refuses a name that no operator has, with a suggestion.
NodeId node_named(const Workload& workload, const std::string& name);

/// What became of an operator in `result`, which is that of this config and workload.
Explanation explain(const Config& config, const Workload& workload, const Result& result,
                    NodeId node);

}  // namespace npusim
