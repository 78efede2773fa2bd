// A compiler can leave cores idle, so it plans for smaller teams too. As a chip's candidates
// include those of a chip with fewer cores, more cores are never slower.
#pragma once

#include "machines/gpnpu/compiler/search/plan.hpp"

namespace npusim::gpnpu {

/// The teams to plan for, falling from `cores` to two.
std::vector<int64_t> team_sizes(int64_t cores);

/// Whether the split plans of one team lose so clearly to some plan of `rivals`, even on the
/// fastest link, that no smaller team can win.
bool is_too_small_a_team(const std::vector<Plan>& of_team, const std::vector<Plan>& rivals);

}  // namespace npusim::gpnpu
