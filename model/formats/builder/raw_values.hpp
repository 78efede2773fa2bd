// The elements of constants as ONNX and TFLite store them: little-endian, without gaps.
#pragma once

#include <string_view>

#include "graph/evaluate/constant_values.hpp"

namespace npusim {

/// The element that these low bits stand for.
double decoded(uint64_t bits, DataType type);
/// Empty for a type of fewer than 8 bits.
Values from_raw(std::string_view bytes, DataType type);
/// `bytes` must outlive the reader.
ValueReader raw_reader(std::string_view bytes, DataType type);

}  // namespace npusim
