// Further runs of a finished sweep's designs.
#pragma once

#include "explore/sweep/summary.hpp"

namespace npusim {

/// What doubling each resource buys the best design.
void add_sensitivity(SweepSummary& summary, const SweepPlan& plan, const WorkerOptions& workers);
/// How often each design wins over the members of its ensemble. The summary keeps the plan.
void add_uncertainty(SweepSummary& summary, const std::shared_ptr<const SweepPlan>& plan,
                     const WorkerOptions& workers);

}  // namespace npusim
