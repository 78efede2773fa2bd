#pragma once

#include <string>
#include <string_view>

namespace npusim {

/// A process node, as a file in configs/nodes/ describes it. Its figures hold at its nominal
/// voltage and 25 degrees Celsius.
struct ProcessNode {
  std::string name;
  // Relative to 7 nm.
  double logic_area = 0;
  double energy = 0;
  double speed = 0;
  double sram_cell = 0;  ///< Square micrometres.
  // Volts. The clock is in proportion to the voltage above the threshold.
  double threshold = 0;
  double floor = 0;
  double nominal = 0;
  double ceiling = 0;
  double logic_leakage = 0;  ///< Milliwatts a square millimetre.
  double sram_leakage = 0;   ///< Milliwatts a MiB.
  double wire_delay = 0;     ///< Picoseconds a millimetre.
  double wire_energy = 0;    ///< Picojoules a bit and millimetre.
  double wire_pitch = 0;     ///< Micrometres.
};

ProcessNode parse_process_node(std::string_view bytes, const std::string& path);

}  // namespace npusim
