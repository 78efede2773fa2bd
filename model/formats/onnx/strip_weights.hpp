#pragma once

#include <streambuf>
#include <string>

#include "core/arithmetic.hpp"

namespace npusim {

/// The serialized ONNX model in the next `size` bytes, without the data of its large tensors. It
/// seeks past them, so weights cost neither time nor memory. Refuses a truncated or foreign file,
/// and one that would take too much memory to parse.
std::string strip_weights(std::streambuf& model, int64_t size);

}  // namespace npusim
