#pragma once

#include "fabric/harness.hpp"
#include "machines/gpnpu/program.hpp"

namespace npusim::gpnpu {

/// A program on every core of a chip that has a DDR to itself. The breakdown has the steps of
/// `steps_of`, and is that of the core that finishes last.
Simulation simulation_of(const Parameters& chip, const Program& program);

}  // namespace npusim::gpnpu
