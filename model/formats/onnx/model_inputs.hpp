#pragma once

#include <string>
#include <utility>
#include <vector>

#include "formats/draft.hpp"

namespace onnx {
class GraphProto;
}

namespace npusim {

/// Adds a model's inputs with their symbolic dimensions bound, and gives each one's name and
/// tensor. Refuses the dimensions that remain unbound, all in one message.
std::vector<std::pair<std::string, TensorId>> add_model_inputs(const onnx::GraphProto& graph,
                                                               const ReadOptions& options,
                                                               Draft& draft);

}  // namespace npusim
