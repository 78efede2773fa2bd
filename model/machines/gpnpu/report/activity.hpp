// What the array did with its cycles. The simulation counts cycles by stage and category, and each
// stage's instruction counts divide them further.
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

  /// Cycles in which instructions issue. `useful` weights them by the share of PEs that finish a
  /// position, and `working` by the share that hold one and so draw power.
  double issuing = 0;
  double useful = 0;
  double working = 0;
  double working_on_alu = 0;
  double working_on_moves = 0;

  Activity& operator+=(const Activity& other);
  double occupancy() const { return issuing > 0 ? useful / issuing : 0; }
  CycleCounts compute_parts() const;
};

/// The activity of each region on the core of this rank. Pass `accounts` only for rank 0, whose
/// cycles are the run's, to bill them to the operators. Otherwise pass null.
std::vector<Activity> activities_of(const JobRun<Program>& run, int64_t rank,
                                    const Parameters& chip, OperatorAccounts* accounts);

/// Adds the other cores of the team to the activities of the first.
std::vector<Activity> with_partners(std::vector<Activity> activities, const JobRun<Program>& run,
                                    const Parameters& chip);

/// A table of the losses that lead from 100% down to the MAC utilization. `owned` and `activity`
/// are summed over the cores that work on one batch, and `least_cycles` is what the MACs would take
/// on every lane of one core.
Table utilization_walk(const Owned& owned, const Activity& activity, double least_cycles);

}  // namespace npusim::gpnpu
