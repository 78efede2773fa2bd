#pragma once

#include <string>
#include <string_view>

#include "formats/builder/draft.hpp"

namespace npusim {

/// Reads what strip_weights leaves of an ONNX model. Messages begin
/// with `file`, and small external constants are looked for beside it.
Draft read_onnx(std::string_view bytes, const std::string& file, const ReadOptions& options);

}  // namespace npusim
