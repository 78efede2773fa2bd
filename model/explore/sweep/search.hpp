// A sweep with a budget: it runs the designs that `GridSearch` chooses.
#pragma once

#include "explore/sweep/criteria.hpp"
#include "explore/sweep/runner.hpp"

namespace npusim {

/// Leaves the journal with the rows of at most the plan's budget of designs, and gives those
/// designs' numbers in the plan. Rows that the journal has already are not run again.
std::vector<int64_t> run_search(const SweepPlan& plan, const Criteria& criteria,
                                const WorkerOptions& workers, Journal& journal,
                                const std::function<void()>& on_point);

}  // namespace npusim
