#pragma once

#include "machines/machine.hpp"

namespace npusim::dataflow {

CheckReport check(const Config& config, const Workload& workload);
Workarounds rewrite(const Config& config, const Graph& graph);

}  // namespace npusim::dataflow
