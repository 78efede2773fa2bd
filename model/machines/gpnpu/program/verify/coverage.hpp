#pragma once

#include "machines/gpnpu/program/program.hpp"
#include "workloads/workload.hpp"

namespace npusim::gpnpu {

/// Holds the coordinates of a program against the graph and the chip: each output is produced once,
/// what it needs is loaded, and tiles fit the array and its edge. Throws a SimulationError that
/// names the region and the rule.
void verify_coverage(const Workload& job, const Parameters& chip, const Program& program);

}  // namespace npusim::gpnpu
