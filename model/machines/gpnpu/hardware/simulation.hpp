#pragma once

#include "fabric/harness.hpp"
#include "machines/gpnpu/hardware/categories.hpp"
#include "machines/gpnpu/parameters.hpp"
#include "machines/gpnpu/program/program.hpp"
#include "scheduling/schedule.hpp"

namespace npusim::gpnpu {

/// A program on every core of a chip that has a DDR to itself, or split over its team. The
/// breakdown has the steps of `steps_of`, and is that of the core that finishes last.
Simulation simulation_of(const Parameters& chip, const Program& program);

/// A scenario's jobs on such a chip, whose parts number `programs`. The simulation fills
/// `schedule`.
Simulation simulation_of(const Parameters& chip, const CompiledScenario& scenario,
                         const std::vector<Program>& programs, Schedule& schedule);

}  // namespace npusim::gpnpu
