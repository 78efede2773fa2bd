#pragma once

#include "machines/npu/parameters.hpp"
#include "machines/npu/program/program.hpp"

namespace npusim::npu {

/// The verified program for one run of a graph.
Program compile(const Graph& graph, const Parameters& chip);

}  // namespace npusim::npu
