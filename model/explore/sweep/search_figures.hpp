// Puts a sweep's grid, figures and criteria in the terms of `GridSearch`.
#pragma once

#include "explore/sweep/criteria.hpp"
#include "explore/sweep/plan.hpp"
#include "inference/grid_search.hpp"

namespace npusim {

/// The first axis is that of the configs, so designs have the plan's numbers.
DesignGrid searched_grid_of(const SweepPlan& plan);

/// The figures that need no simulation. Throws the reason why a design cannot be built or run.
Vector preview_figures(const SweepPlan& plan, int64_t design);

/// The figures of one design, from those of its workloads. `is_usable` is false if it failed for a
/// reason that no constraint shows.
Vector search_figures(const Criteria& criteria, const std::vector<Application>& workloads,
                      const std::vector<Metrics>& metrics, bool is_usable);

/// None for a constraint that every figure meets, and two for an equality.
std::vector<Question::Limit> search_limits(const Criteria::Constraint& constraint);

/// The goal, the trade-offs and the limit on usability, for figures that the trials have.
Question open_question(const Criteria& criteria, const std::vector<Tried>& tried);

}  // namespace npusim
