// For how long a scenario is simulated, and what can be proved of the time after that.
#pragma once

#include "fabric/harness.hpp"
#include "scheduling/schedule.hpp"

namespace npusim {

/// Sets the rounds, the horizon and the skipping of `compiled`, whose source is `scenario`. Where
/// only a part of the common period can be simulated, it may move a stream's phase into that part.
void choose_horizon(CompiledScenario& compiled, Scenario& scenario, Harness& harness);

/// A time in seconds that no latency exceeds, however the arrivals fall, and that is within every
/// deadline. None where that cannot be proved.
std::optional<double> proved_latency(const CompiledScenario& scenario);

}  // namespace npusim
