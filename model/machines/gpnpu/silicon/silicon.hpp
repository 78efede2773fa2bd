// What a GPNPU is made of, and what each thing that it does costs.
#pragma once

#include "machines/gpnpu/parameters.hpp"
#include "technology/die.hpp"

namespace npusim::gpnpu {

/// Picojoules, at the voltage of the chip's clock.
struct Energies {
  // For each MAC.
  double mac = 0;
  double wide_mac = 0;
  double operands = 0;
  // For each PE and cycle.
  double alu = 0;
  double instruction = 0;
  double clock = 0;
  double gated_share = 0;  ///< Of `clock`, in a PE that is idle or stalled.
  // For each byte.
  double lrm = 0;
  double mesh = 0;
  double ocm = 0;
  double edge = 0;
  double broadcast = 0;
  double link = 0;
  double selecting_share = 0;  ///< Of a MAC's energy with its operands', where lanes skip zeros.
  double decoded = 0;          ///< For each byte of weights.
};

/// Seconds.
struct Delays {
  double control = 0;  ///< From the sequencer to every PE, and back.
  double tile = 0;  ///< A tile's first row, through the OCM to every column, and word of that back.
  double neighbour = 0;  ///< From a neighbour's LRM.
};

struct Silicon {
  Die die;
  Energies energies;
  Delays delays;
  std::optional<Diagnostic> infeasible;
  double operand_reuse = 1;
  bool has_complete_prices = false;
};

/// The keys under `technology.`, `power.`, `energy.` and `area.`.
std::vector<Parameter> silicon_parameters();
Silicon silicon_of(const Parameters& chip, AutoKeys& keys);

/// Where the array is far from any that was built, and so from what its costs were fitted to.
std::optional<Diagnostic> warning_on_the_shape(const Parameters& chip);

}  // namespace npusim::gpnpu
