#pragma once

#include "explore/candidate.hpp"
#include "explore/sweep/analysis.hpp"

namespace npusim {

struct Uncertainty {
  Table table;
  std::vector<std::string> notes;
};

/// Moves the assumed and fitted parameters, but for those that --set or a sweep gives, alike for
/// every candidate. With several, the first is the winner at the nominal values.
Uncertainty uncertainty_of(const std::vector<Candidate>& candidates, const Criteria& criteria,
                           const WorkerOptions& workers);

}  // namespace npusim
