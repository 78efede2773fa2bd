#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/builder/draft.hpp"

namespace npusim {

/// Whether a file begins as a TFLite model does.
bool is_tflite(std::string_view bytes);

/// `file` names the bytes in messages. Weights are not looked at.
Draft read_tflite(std::string_view bytes, const std::string& file, const ReadOptions& options);

/// The builtin and custom operators that are read, sorted.
std::vector<std::string> tflite_operator_names();

}  // namespace npusim
