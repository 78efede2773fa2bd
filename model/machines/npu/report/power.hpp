#pragma once

#include "machines/npu/report/report.hpp"
#include "technology/die.hpp"

namespace npusim::npu {

/// One repetition of a job on one core.
struct Spent {
  Parts switching;
  Profile course;
};

Spent spent_in(const Run& run, const Parameters& chip);

/// Warns of a chip that cannot be built, and names the prices that the config gives itself.
void add_silicon(Result& result, const Config& config, const Parameters& chip);

/// `rerun` gives `runs` their statistics on another chip.
void add_power(Result& result, const Workload& workload, const Parameters& chip,
               const std::vector<Run>& runs, const std::function<void(const Parameters&)>& rerun);

}  // namespace npusim::npu
