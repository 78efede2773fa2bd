#pragma once

#include <string>
#include <vector>

#include "graph/evaluate/constant_values.hpp"

namespace npusim::onnx {
class TensorProto;
}

namespace npusim {

TensorType type_of(const onnx::TensorProto& tensor);

/// The elements of a small tensor, or none where they are absent. `model_file` locates external
/// data.
std::vector<double> values_of(const onnx::TensorProto& tensor, const std::string& model_file);
/// Reads a tensor of any size, but only when asked. Both arguments must outlive it.
ValueReader reader_of(const onnx::TensorProto& tensor, const std::string& model_file);

}  // namespace npusim
