#pragma once

#include "machines/gpnpu/compiler/mapping.hpp"

namespace npusim::gpnpu {

/// A guess at a region's cycles, to choose among options. No estimate reaches a result.
struct Estimate {
  double array = 0;    ///< Issuing instructions.
  double on_chip = 0;  ///< With the waits for the OCM.
  double ddr = 0;      ///< For all but the first fetch of its weights, which can be done ahead.

  double cost() const { return on_chip + ddr; }
};

Estimate estimate(const Setting& setting, const Region& region);

/// For one core's bytes, while the other cores do the same.
double ddr_cycles(double read_bytes, double write_bytes, const Parameters& chip);

}  // namespace npusim::gpnpu
