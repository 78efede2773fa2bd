#pragma once

#include "machines/gpnpu/program/program.hpp"
#include "workloads/workload.hpp"

namespace npusim::gpnpu {

/// Holds a program against its graph and the chip that it was compiled for, kept memory included.
/// Throws a SimulationError that names the region and the rule. docs/verifier.md lists the rules.
void verify(const Workload& job, const Parameters& chip, const Program& program);

}  // namespace npusim::gpnpu
