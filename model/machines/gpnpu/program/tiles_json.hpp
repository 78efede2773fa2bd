#pragma once

#include <nlohmann/json.hpp>

#include "machines/gpnpu/program/program.hpp"

namespace npusim::gpnpu {

/// A region's coordinates, as the dump of a program shows them.
nlohmann::ordered_json tiles_json(const Region& region);

}  // namespace npusim::gpnpu
