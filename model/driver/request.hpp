// A request to a language model is many steps. A few are simulated, and stand for the others.
#pragma once

#include "machines/machine.hpp"

namespace npusim {

/// Throws CannotRun for a workload with blocks on a machine that runs none, and for experts whose
/// batch is not in their shapes.
void check_runs_blocks(const Config& config, const Workload& workload);

/// The workload with its steps on this chip: those that stand for a generative model's request, or
/// the route through nested blocks and loops. Any other workload stays as it is.
Workload planned(const Config& config, Workload workload);
bool needs_planning(const Workload& workload);

/// One of a run of steps, and how many of them it stands for: those that are nearest to it.
struct Sample {
  int64_t index = 0;
  int64_t times = 1;
};
/// Chooses samples among `count` steps with context lengths `first`, `first + stride` and so on. A
/// cost that is linear between the lengths in `bends` has the same sum over the samples as over all
/// steps.
std::vector<Sample> samples_of(int64_t count, int64_t first, int64_t stride,
                               const std::vector<int64_t>& bends);

}  // namespace npusim
