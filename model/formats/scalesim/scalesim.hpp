#pragma once

#include <string>
#include <string_view>

#include "formats/builder/draft.hpp"

namespace npusim {

/// Reads a SCALE-Sim topology of convolutions or of GEMMs, as independent int8 kernels. Messages
/// begin with `file`.
Draft read_scalesim(std::string_view text, const std::string& file, const ReadOptions& options);

}  // namespace npusim
