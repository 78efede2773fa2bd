#pragma once

#include <map>

#include "graph/evaluate/evaluate.hpp"
#include "graph/graph.hpp"

namespace npusim {

/// Runs a graph on values, with each operator as ONNX defines it. `given` holds the inputs by name,
/// and may replace named constants too.
std::vector<Values> run_reference(const Graph& graph, const std::map<std::string, Values>& given);

}  // namespace npusim
