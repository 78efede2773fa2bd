#pragma once

#include "machines/gpnpu/compiler/search/plan.hpp"

namespace npusim::gpnpu {

/// Gives a plan's buffers their addresses. Refuses with CannotRun where the OCM is too small.
Program program_of(const Plan& plan, const Workload& workload);

/// The program of the plan with the best estimate. Refuses with CannotRun where a memory is too
/// small.
Program compile(const Workload& workload, const Parameters& chip);

/// A lower bound on the program's cycles, by which a trial run that cannot win is left out.
double least_cycles(const Program& program, const Parameters& chip);

}  // namespace npusim::gpnpu
