// Area and energy, by the rules of technology/ that the GPNPU is priced by.
#pragma once

#include "machines/npu/parameters.hpp"
#include "machines/npu/program/program.hpp"
#include "technology/die.hpp"

namespace npusim::npu {

/// What the chip is made of, and the picojoules of what it does.
struct Silicon {
  Die die;
  double mac = 0;  ///< With its operands.
  double alu = 0;
  double clock = 0;  ///< Of a cycle of the whole NPU at work.
  double gated = 0;
  // For one byte.
  double buffer = 0;
  double sums = 0;
  double ocm = 0;
  double fallback_memory = 0;
};

std::vector<Parameter> silicon_parameters();
Silicon silicon_of(const Parameters& chip, AutoKeys& keys);
/// Where the node does not reach one of its clocks.
std::optional<Diagnostic> why_infeasible(const Parameters& chip);

/// The picojoules of one run of a task, without the clock. `macs` are those of its operators.
Parts switching_of(const Task& task, double macs, const Program& program, const Parameters& chip);

}  // namespace npusim::npu
