#pragma once

#include <nlohmann/json.hpp>

#include "machines/gpnpu/program/program.hpp"

namespace npusim::gpnpu {

/// What the first core runs as region `index`: its `tiles`, `buffers` and `stages`. Where the frame
/// is split, `partners` holds the same for each other core that has a share.
nlohmann::ordered_json region_json(const Program& program, size_t index);

}  // namespace npusim::gpnpu
