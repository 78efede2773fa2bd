// What the cores did, as far as it costs energy.
#pragma once

#include "machines/gpnpu/report/activity.hpp"
#include "machines/gpnpu/silicon/silicon.hpp"

namespace npusim::gpnpu {

struct Switching {
  Activity array;
  double core_cycles = 0;  ///< In which a core has the job, summed over the cores.
  Bytes ocm;
  Bytes edge;
  Bytes broadcast;
  Bytes link = {};
  double narrow_macs = 0;  ///< On 8-bit activations.
  double wide_macs = 0;
  double operand_bytes = 0;  ///< That the MACs read from the LRMs.
  Bytes decoded = {};

  Switching& operator+=(const Switching& other);
};

/// Picojoules, by component.
Parts switching_energy_of(const Switching& switching, const Parameters& chip);

/// What the cores that work on one batch did in one job.
struct JobSwitching {
  Switching all;  ///< In all the job's repetitions.
  /// One repetition, region by region: its picojoules on the chip, and the bytes that DDR moved.
  Profile course;
};

/// `activities` are those of each region, summed over the team.
JobSwitching switching_of(const JobRun<Program>& run, const std::vector<Activity>& activities,
                          const Parameters& chip);
JobSwitching switching_of(const JobRun<Program>& run, const Parameters& chip);

}  // namespace npusim::gpnpu
