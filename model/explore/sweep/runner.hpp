#pragma once

#include "explore/sweep/journal.hpp"
#include "explore/sweep/plan.hpp"
#include "explore/workers.hpp"

namespace npusim {

/// Every `count`-th point, from point `index` on.
struct Shard {
  int64_t index = 0;
  int64_t count = 1;

  bool holds(int64_t point) const { return point % count == index; }
  int64_t size(int64_t points) const {
    return ceil_div(std::max<int64_t>(points - index, 0), count);
  }
};

/// Reads "2/8", which counts from 1.
Shard parse_shard(std::string_view text);

/// Runs the plan's points that `next_point` gives, and adds each to the journal as `number_of` it.
void run_points(const SweepPlan& plan, const std::function<std::optional<int64_t>()>& next_point,
                const std::function<int64_t(int64_t)>& number_of, const WorkerOptions& workers,
                Journal& journal, const std::function<void()>& on_point);

/// Runs the shard's points that the journal lacks. `on_point` hears of each that is added.
void run_sweep(const SweepPlan& plan, const Shard& shard, const WorkerOptions& workers,
               Journal& journal, const std::function<void()>& on_point);

}  // namespace npusim
