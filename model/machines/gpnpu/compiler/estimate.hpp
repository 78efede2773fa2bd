#pragma once

#include "machines/gpnpu/compiler/mapping.hpp"

namespace npusim::gpnpu {

/// A guess at a region's cycles, to choose among options. No estimate reaches a result.
struct Estimate {
  double on_chip = 0;  ///< Issuing instructions, with the waits for the OCM.
  double ddr = 0;      ///< For all but the first fetch of its weights, which can be done ahead.

  double first_fetch = 0;

  /// Traffic that is hidden still costs energy, so it breaks ties.
  double hidden_traffic() const { return ddr / 16; }
  /// Work that DDR hides counts a little too, as it leaves less time to fetch ahead.
  double cost(const Conditions& conditions) const {
    return conditions.ddr_hides
               ? std::max(on_chip, ddr + first_fetch) + hidden_traffic() + on_chip / 8
               : on_chip + ddr;
  }
};

Estimate estimate(const Conditions& conditions, const Region& region);

/// Of issuing its instructions alone.
double array_cycles(const Region& region, const Parameters& chip);

/// For one core's bytes, while the other cores do the same.
double ddr_cycles(double read_bytes, double write_bytes, const Parameters& chip);

}  // namespace npusim::gpnpu
