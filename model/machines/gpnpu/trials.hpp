#pragma once

#include "fabric/harness.hpp"
#include "machines/gpnpu/compiler/search/plan.hpp"

namespace npusim::gpnpu {

struct Finalist {
  Plan plan;
  Program program;
};

/// The best plan. Where estimates are too close to call, trial runs decide, as an autotuner's
/// would. `chip` must outlive the plan.
Finalist compile_and_choose(const Workload& workload, const Parameters& chip, Harness& harness);

}  // namespace npusim::gpnpu
