#pragma once

#include <string>
#include <string_view>

#include "formats/draft.hpp"

namespace npusim {

/// Reads an ONNX model's structure; its weights may be inline, external or absent. Messages begin
/// with `file`, and small external constants are looked for beside it.
Draft read_onnx(std::string_view bytes, const std::string& file, const ReadOptions& options);

}  // namespace npusim
