#pragma once

#include "results/result.hpp"
#include "scheduling/schedule.hpp"

namespace npusim {

/// Adds the time to the first token and the tokens a second of each stream that generates tokens,
/// and the worst of each. `jobs_done` are each stream's in a second.
void add_tokens(Result& result, const CompiledScenario& scenario, const Schedule& schedule,
                const std::vector<double>& jobs_done);

}  // namespace npusim
