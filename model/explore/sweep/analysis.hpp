#pragma once

#include "explore/sweep/journal.hpp"
#include "explore/sweep/plan.hpp"

namespace npusim {

/// The constraints that a design must meet, and the goal that ranks the designs which do.
class Criteria {
 public:
  explicit Criteria(const SweepRequest& request);

  /// Over one design's workloads, the worst of each figure. NaN where one of them lacks it.
  static Metrics worst_of(const std::vector<Metrics>& workloads);
  /// Every workload ran and keeps to every constraint.
  bool are_met_by(const std::vector<Metrics>& workloads) const;
  bool prefers(const Metrics& a, const Metrics& b) const;
  /// By what share the figures miss the constraint that they miss most.
  double shortfall_of(const Metrics& worst) const;
  /// These criteria with the goal swapped between `power` and `total_power`. Nothing for any other
  /// goal.
  std::optional<Criteria> with_other_power() const;
  /// Refuses a constraint or a goal on a figure that no design has, and so is NaN in `seen`.
  void check_against(const Metrics& seen) const;

  bool has_constraints() const { return !constraints_.empty(); }
  std::string constraints_text() const;
  /// "fastest", "smallest" or "lowest power_mw".
  std::string goal_text() const;

 private:
  struct Constraint {
    size_t metric;
    std::string relation;
    double limit;
    std::string place;
  };
  struct Goal {
    size_t metric;
    bool maximize;
    std::string place = "";
  };

  std::vector<Constraint> constraints_;
  std::vector<Goal> goals_;  ///< A later one breaks ties.
  bool goal_is_given_;
};

/// A config with one value of each varied key, over all workloads.
struct Design {
  int64_t number = 0;
  Metrics worst{};
  bool meets = false;
};

struct Analysis {
  std::vector<std::string> keys;
  std::vector<std::string> workloads;
  std::vector<std::string> configs;
  std::vector<Design> designs;
  /// The designs that meet the criteria, best first, and their Pareto front by rising speed.
  std::vector<int64_t> ranking;
  std::vector<int64_t> front;
  /// Where no design meets the criteria, the one that comes nearest.
  std::optional<int64_t> nearest_miss;
  /// The winner under `Criteria::with_other_power`, if that is a different design.
  std::optional<int64_t> winner_by_other_power;
  std::string occupancy_note;
  int64_t too_slow = 0;
  int64_t failed = 0;
  std::string first_failure;
  int64_t warned = 0;
  std::string first_warning;
  bool chip_only = false;
  bool has_power = false;
  bool has_scenarios = false;
  bool has_plain_workloads = false;
  std::optional<double> power_rate;  ///< The FPS that power is for, unless it is full speed.

  /// The metric for a design's size: its area, or its MAC units where a design has no area.
  size_t size_metric = 0;
};

/// The best design and its rivals: the runners-up, and the better designs that miss a constraint by
/// least.
std::vector<int64_t> contenders_of(const Analysis& analysis, const Criteria& criteria);

Analysis analyse(const Journal& journal, const Criteria& criteria);

/// The power that the Pareto front weighs: with DRAM, unless rows of release 0.1.0 lack that.
size_t power_metric_of(const Analysis& analysis);

}  // namespace npusim
