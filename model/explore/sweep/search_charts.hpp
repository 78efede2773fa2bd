#pragma once

#include "explore/sweep/dimensions.hpp"

namespace npusim {

/// A search's designs are scattered, and form no curves. So these charts show the goal's figure of
/// each design: in the order of the search, and against each varied key.
void add_search_charts(Page& page, const SweepSummary& summary,
                       const std::vector<Dimension>& dimensions);

}  // namespace npusim
