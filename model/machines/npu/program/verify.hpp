#pragma once

#include "machines/npu/parameters.hpp"
#include "machines/npu/program/program.hpp"

namespace npusim::npu {

/// Throws a SimulationError that names the layer and the broken rule. It shares no code with the
/// compiler.
void verify(const Graph& graph, const Parameters& chip, const Program& program);

}  // namespace npusim::npu
