#pragma once

#include "graph/workload.hpp"
#include "machines/gpnpu/program.hpp"

namespace npusim::gpnpu {

/// Refuses with CannotRun where a memory is too small.
Program compile(const Workload& workload, const Parameters& chip);

/// About how many transfers and instruction blocks simulating a program takes.
double count_events(const Program& program, const Parameters& chip);

}  // namespace npusim::gpnpu
