#pragma once

#include "machines/gpnpu/compiler/memory/ocm_plan.hpp"

namespace npusim::gpnpu {

/// Gives all transfers their OCM addresses and streams, and the weights their buffer, on every core
/// of the program's team. Refuses with CannotRun where the OCM is too small.
void assign_memory(const Conditions& conditions, const TensorPlacement& placement,
                   Program& program);

}  // namespace npusim::gpnpu
