// Holds `technology/` against published chips. reports/README.md defines the tables.
#pragma once

#include "formats/measurements/measurement_table.hpp"

namespace npusim {

/// Published figures, and what the model gives for each.
struct SiliconCheck {
  std::vector<Measurement> measured;
  std::vector<double> predicted;
  /// The one free value, as fitted to all rows. Each prediction uses a fit to the other rows.
  double fitted = 0;
};

/// Square millimetres. The free value is `technology.layout_overhead`.
SiliconCheck check_core_areas(const std::string& path);
/// Picojoules a MAC, at the node's nominal voltage. The free value is `technology.operand_energy`.
SiliconCheck check_core_energies(const std::string& path);
/// Megahertz at each voltage. Each chip's table has a scale of its own, fitted to all its rows.
SiliconCheck check_voltage_law(const std::string& path);

}  // namespace npusim
