#pragma once

#include <streambuf>
#include <string>
#include <string_view>

#include "core/arithmetic.hpp"

namespace npusim {

/// The key in a tensor's external data under which strip_weights leaves "OFFSET SIZE": where in the
/// model's file the field with the tensor's data lies.
constexpr const char* kStrippedField = "stripped";

/// The serialized ONNX model in the next `size` bytes, without the data of its large tensors. It
/// seeks past them, so weights cost neither time nor memory. Refuses a truncated or foreign file,
/// and one that would take too much memory to parse.
std::string strip_weights(std::streambuf& model, int64_t size);
/// The same for a model that may have no file to return to. A small one keeps its data.
std::string strip_weights(std::string_view model);

}  // namespace npusim
