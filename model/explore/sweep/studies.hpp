// Further runs of a finished sweep's designs.
#pragma once

#include "explore/sweep/plan.hpp"
#include "explore/sweep/summary.hpp"

namespace npusim {

/// What it takes to run a sweep's designs again.
struct Reruns {
  std::shared_ptr<const SweepPlan> plan;
  WorkerOptions workers;
  /// Of a search: for each design of its journal, the number in the plan.
  std::vector<int64_t> searched = {};

  Candidate candidate_of(int64_t design, std::string name = "") const {
    return plan->candidate_of(searched.empty() ? design : searched[design], std::move(name));
  }
};

/// Null where no constraint must hold in a share of the members.
MarginTest margin_test_of(const Criteria& criteria, const Reruns& reruns);
/// What doubling each resource buys the best design.
void add_sensitivity(SweepSummary& summary, const Reruns& reruns);
/// How often each design wins over the members of its ensemble.
void add_uncertainty(SweepSummary& summary, const Reruns& reruns);

}  // namespace npusim
