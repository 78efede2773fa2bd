#pragma once

#include "machines/gpnpu/program/program.hpp"

namespace npusim::gpnpu {

/// Of all that a region's time on a chip depends on, but for its addresses.
CacheKey work_of(const Region& region);

}  // namespace npusim::gpnpu
