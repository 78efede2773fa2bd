// Reruns of a design with its parameters moved.
#pragma once

#include "api/simulator.hpp"
#include "studies/sweep/analysis.hpp"
#include "studies/workers.hpp"

namespace npusim {

/// Its figures are the worst over its workloads.
struct Candidate {
  std::string name;
  Config config;
  std::vector<Workload> workloads;
};

/// What doubling each of the machine's resources buys.
Table sensitivity_of(const Candidate& candidate, const WorkerOptions& workers);

struct Uncertainty {
  Table table;
  std::vector<std::string> notes;
};

/// Moves the assumed and fitted parameters, but for those that --set or a sweep gives, alike for
/// every candidate. With several, the first is the winner at the nominal values.
Uncertainty uncertainty_of(const std::vector<Candidate>& candidates, const Criteria& criteria,
                           const WorkerOptions& workers);

}  // namespace npusim
