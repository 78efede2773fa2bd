#pragma once

#include "explore/sampled.hpp"
#include "explore/sweep/analysis.hpp"

namespace npusim {

struct Uncertainty {
  Table table;
  std::vector<std::string> notes;
};

/// Judges the designs member by member. The first must be the winner at the configs' own values.
/// The table shows the first `shown` designs, and any other that ever wins.
Uncertainty uncertainty_of(const std::vector<const Sampled*>& designs, size_t shown,
                           const Criteria& criteria);

/// Gives a run its intervals, and a scenario its chance of meeting every deadline.
void add_intervals(Result& result, const Sampled& sampled);

}  // namespace npusim
