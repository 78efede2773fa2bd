#pragma once

#include "explore/candidate.hpp"
#include "explore/sweep/analysis.hpp"

namespace npusim {

struct Uncertainty {
  Table table;
  std::vector<std::string> notes;
};

/// Reruns the candidates with the same samples of the assumed and fitted parameters, except those
/// that --set or a sweep gives. The first candidate must be the winner at the nominal values.
Uncertainty uncertainty_of(const std::vector<Candidate>& candidates, const Criteria& criteria,
                           const WorkerOptions& workers);

}  // namespace npusim
