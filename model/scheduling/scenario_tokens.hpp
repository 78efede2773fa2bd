#pragma once

#include "results/table.hpp"
#include "scheduling/schedule.hpp"

namespace npusim {

/// Adds the time to the first token and the tokens a second to the table of streams, if any stream
/// generates tokens. `jobs_done` are each stream's in a second.
void add_tokens(Table& streams, const CompiledScenario& scenario, const Schedule& schedule,
                const std::vector<double>& jobs_done);

}  // namespace npusim
