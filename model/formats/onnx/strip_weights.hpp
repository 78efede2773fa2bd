#pragma once

#include <string>
#include <string_view>

namespace npusim {

/// A serialized ONNX model without the data of its large tensors. It skips over them without
/// touching them, so weights cost neither time nor memory. Refuses a truncated or foreign file.
std::string strip_weights(std::string_view model);

}  // namespace npusim
