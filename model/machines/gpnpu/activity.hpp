// What the array did with its cycles. The simulation gives them for each stage and category, and
// the stage's instructions say how they divide further.
#pragma once

#include "machines/gpnpu/program.hpp"
#include "machines/jobs.hpp"
#include "machines/operator_accounts.hpp"

namespace npusim::gpnpu {

/// In cycles of one core.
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

/// Of one region, whose statistics begin at `first_step`. Also bills its cycles to its operators.
Activity activity_of(const JobRun<Program>& run, size_t region, size_t first_step,
                     const Parameters& chip, OperatorAccounts& accounts);

/// From all of the chip's MAC slots down to those that the workload used. `least_cycles` is what
/// its MACs would take on every lane of every PE.
Table utilization_walk(const Result& result, const Activity& activity, double least_cycles);

}  // namespace npusim::gpnpu
