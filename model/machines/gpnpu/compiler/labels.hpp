#pragma once

#include "machines/gpnpu/compiler/fusion.hpp"

namespace npusim::gpnpu {

/// "pixel per PE, 9 tiles, 2 chunks".
std::string describe(const Conditions& conditions, const Group& group, const Mapping& mapping,
                     const Region& region);

RegionLabel label_of(const Conditions& conditions, const FusedGroup& fused, const Region& region);

}  // namespace npusim::gpnpu
