#pragma once

#include "machines/gpnpu/compiler/search/fusion.hpp"

namespace npusim::gpnpu {

/// "pixel per PE, 9 tiles, 2 chunks".
std::string describe(const Conditions& conditions, const Group& group, const Mapping& mapping,
                     const Region& region);

RegionLabel label_of(const Share& share, const Mapping& mapping, const Region& region);

}  // namespace npusim::gpnpu
