// Random operators, as ONNX and TFLite share them.
#pragma once

#include "formats/builder/builder.hpp"

namespace npusim {

/// `distribution` is RandomUniform or RandomNormal.
TensorId random_numbers(Builder& builder, const std::string& name, std::string_view distribution,
                        const TensorType& type);

/// Draws `samples` classes, as integers of the type `data`, for each row of `logits`.
TensorId random_classes(Builder& builder, const std::string& name, TensorId logits, int64_t samples,
                        DataType data);

}  // namespace npusim
