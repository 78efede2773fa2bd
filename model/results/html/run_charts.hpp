// The charts on a run's page.
#pragma once

#include "results/html/page.hpp"

namespace npusim {

Chart breakdown_chart(const Result& result);
/// The costliest kinds of operator, and the costliest operators. Where the machine's layers all
/// work at once, the slowest layers.
std::vector<Chart> operator_charts(const Result& result);
/// The losses that lead from 100% down to the MAC utilization, if the machine reports them.
std::optional<Chart> walk_chart(const Result& result);
/// One for external memory, and one for each of the machine's further roofs. None for a run without
/// phases.
std::vector<Chart> roofline_charts(const Result& result);
/// External bandwidth and on-chip memory.
std::vector<Chart> charts_over_time(const Result& result);
/// Over one period. The result must have a power.
Chart power_chart(const Result& result);

std::vector<Chart> scenario_charts(const Result& result);
std::vector<Chart> language_model_charts(const Result& result);

}  // namespace npusim
