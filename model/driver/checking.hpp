#pragma once

#include "driver/simulator.hpp"
#include "results/check_report.hpp"

namespace npusim {

/// What this machine's compiler refuses or gets wrong.
CheckReport check(const Config& config, const Workload& workload);

/// A config and a workload with the machine's workarounds applied.
struct Rewritten {
  Config config;
  Workload workload;
  /// What was done or refused, and the operators, contexts and FPS before and after.
  std::vector<Table> tables;
};
/// Applies the machine's workarounds. `priced` also simulates before and after, and fills `tables`.
Rewritten rewrite(const Config& config, const Workload& workload, bool priced = true);

}  // namespace npusim
