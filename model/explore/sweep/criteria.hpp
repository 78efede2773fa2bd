#pragma once

#include "explore/sweep/request.hpp"
#include "explore/sweep/rows.hpp"

namespace npusim {

/// Stands for the `timed_mac_share` of a stored row that may have timed only a small part.
constexpr double kUnknownShare = -1;

/// Figures that differ only in their last digits, as after a spreadsheet, count as equal.
inline double coarse(double value) { return static_cast<float>(value); }

bool more_is_better(size_t metric);

/// Whether too little of the workload was timed for its speed to be the workload's.
bool is_partly_timed(const Metrics& metrics);

/// The constraints that a design must meet, and the goal that ranks the designs which do.
class Criteria {
 public:
  struct Constraint {
    size_t metric;
    std::string relation;
    double limit;
    std::string place;
    double share = 0;  ///< Of the ensemble's members, in which it must hold too.

    /// Never for NaN, which is a figure that a workload lacks.
    bool is_missed_by(double value) const;
  };
  struct Goal {
    size_t metric;
    bool maximize;
    std::string place = "";
  };

  explicit Criteria(const SweepRequest& request);

  /// Over one design's workloads, the worst of each figure. NaN where one of them lacks it.
  static Metrics worst_of(const std::vector<Metrics>& workloads);
  /// Every workload ran and is known to keep to every constraint, and the goal can be judged.
  bool are_met_by(const std::vector<Metrics>& workloads) const;
  /// Why a design's figures cannot settle its place, as in "there is no energy_mj". Empty if they
  /// can, which includes a design that did not run, or that surely misses a constraint.
  std::string why_not_compared(const std::vector<Metrics>& workloads) const;
  bool prefers(const Metrics& a, const Metrics& b) const;
  /// By what share the figures miss the constraint that they miss most.
  double shortfall_of(const Metrics& worst) const;
  /// These criteria with the goal swapped between `power` and `total_power`. Nothing for any other
  /// goal.
  std::optional<Criteria> with_other_power() const;
  /// Leaves out the default goals on figures that this design lacks, so that it loses by none.
  void drop_goals_lacking_in(const Metrics& worst);
  /// Refuses a constraint or a goal on a figure that no design has, and so is NaN in `seen`.
  void check_against(const Metrics& seen) const;

  /// Whether a constraint or the goal is on a figure that a slower clock would spoil.
  bool ask_for_quick_answers() const;
  const std::vector<Constraint>& constraints() const { return constraints_; }
  const Goal& goal() const { return goals_[0]; }
  /// The constraints that must hold in a share of the members.
  std::vector<Constraint> margins() const;
  /// Criteria that ask for nothing else.
  static Criteria of_only(const Constraint& constraint);
  bool has_constraints() const { return !constraints_.empty(); }
  std::string constraints_text(bool with_shares = true) const;
  /// "fastest", "smallest" or "lowest power_mw".
  std::string goal_text() const;

 private:
  bool are_missed_by(const std::vector<Metrics>& workloads) const;

  std::vector<Constraint> constraints_;
  std::vector<Goal> goals_;  ///< A later one breaks ties.
  bool goal_is_given_;
};

}  // namespace npusim
