// Constraints that must hold in a share of an ensemble's members.
#pragma once

#include "explore/candidate.hpp"
#include "explore/sweep/criteria.hpp"

namespace npusim {

/// The fewest of so many members that make up the constraint's share.
int64_t members_needed(const Criteria::Constraint& margin, int64_t members);

/// Whether the constraint is known to hold for one member's figures on each workload.
bool holds_in_member(const Criteria::Constraint& margin, const std::vector<Metrics>& workloads);

/// Runs a design's members only until the answer is certain, beginning with those in which earlier
/// designs failed most.
class MarginJudge {
 public:
  MarginJudge(const Criteria& criteria, const WorkerOptions& workers)
      : margins_(criteria.margins()), workers_(workers) {}

  bool passes(const Candidate& candidate);

 private:
  std::vector<Criteria::Constraint> margins_;
  WorkerOptions workers_;
  std::vector<int64_t> failures_;  ///< By member.
};

}  // namespace npusim
