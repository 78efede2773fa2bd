// The power of one workload's run.
#pragma once

#include "machines/gpnpu/report/switching.hpp"

namespace npusim::gpnpu {

/// Simulates the runs' programs again on another chip, and replaces their statistics.
using Rerun = std::function<void(const Parameters&)>;

/// `activities` are those of each run's regions. At a set frame rate this calls `rerun`, so it
/// comes after all else that reads the runs.
void add_power(Result& result, const Workload& workload, const std::vector<JobRun<Program>>& runs,
               const std::vector<std::vector<Activity>>& activities, const Parameters& chip,
               const Rerun& rerun);

/// What any run says of the chip itself: what moving a word costs, and what speaks against its
/// design.
void add_silicon(Result& result, const Config& config, const Parameters& chip);

}  // namespace npusim::gpnpu
