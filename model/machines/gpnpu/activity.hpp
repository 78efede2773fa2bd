// What the array did with its cycles. The simulation gives them for each stage and category, and
// the stage's instructions say how they divide further.
#pragma once

#include "machines/gpnpu/hardware/categories.hpp"
#include "machines/jobs.hpp"
#include "machines/operator_accounts.hpp"

namespace npusim::gpnpu {

/// In cycles, of one core or summed over several.
struct Activity {
  // The parts of `compute`.
  double requantization = 0;
  double activations = 0;
  double softmax = 0;
  double control = 0;
  double other_alu = 0;

  // The parts of `mac`.
  double drain = 0;
  double wide_numbers = 0;  ///< What int16 and fp16 take beyond int8.
  double idle_pes = 0;
  double recomputed_halos = 0;
  double useful_pes = 0;

  /// Cycles in which instructions issue, and the same weighted by a share of the PEs: those that
  /// finish a position, and those that hold one and so draw power.
  double issuing = 0;
  double useful = 0;
  double working = 0;
  double working_on_alu = 0;
  double working_on_moves = 0;

  Activity& operator+=(const Activity& other);
  double occupancy() const { return issuing > 0 ? useful / issuing : 0; }
  CycleCounts compute_parts() const;
};

/// For each region, on the core of this rank. The first core's cycles are the run's, so those can
/// be billed to the operators in `accounts`, which is otherwise null.
std::vector<Activity> activities_of(const JobRun<Program>& run, int64_t rank,
                                    const Parameters& chip, OperatorAccounts* accounts);

/// From all MAC slots of the cores that work on one batch down to those that it used. `owned` and
/// `activity` are summed over those cores, and `least_cycles` is what the MACs would take on every
/// lane of one core.
Table utilization_walk(const Owned& owned, const Activity& activity, double least_cycles);

}  // namespace npusim::gpnpu
