#include "technology/process.hpp"

#include <cmath>

#include "core/quantities.hpp"

namespace npusim {
namespace {

// At 7 nm. Energies are from Jouppi et al., "Ten Lessons From Three Generations Shaped Google's
// TPUv4i", ISCA 2021, table 2.
constexpr double kMacEnergy = 0.07 + 0.03;            // An int8 multiply and an int32 add.
constexpr double kWideMacEnergy = 0.34 + 0.16;        // The same in fp16, and taken for int16 too.
constexpr double kAluArithmetic = (1.48 + 0.03) / 2;  // The mean of an int32 multiply and add.
/// A byte of an SRAM macro. With the wire across the memory, this gives the table's three sizes.
constexpr double kMacroEnergy = 0.85;
/// Seconds: CACTI's 0.55 ns for a macro of 256 KiB at 22 nm, at the speed of 7 nm.
constexpr double kMacroDelay = 0.3e-9;
/// Square micrometres: 337 for an int8 MAC with a 32-bit sum at 28 nm (Johnson, arXiv 1811.01721).
constexpr double kMacCells = 57.6;

/// The share of an SRAM macro that is bit cells.
constexpr double kArrayEfficiency = 0.7;
/// The sense amplifier, driver and latch of one bit of a port, in bit cells. Assumed: a macro of
/// 4 KiB with a port of 16 bytes is half as large again as its bits.
constexpr double kCellsOfAPortBit = 128;

}  // namespace

// The exponents are those of NeuSim's model (github.com/platformxlab/NeuSim).
Leakage Leakage::at_voltage(double times) const {
  return {logic * std::pow(times, 1.9), sram * std::pow(times, 3)};
}

double Process::logic_area(double cells_at_7nm) const {
  return cells_at_7nm * node.logic_area * layout_overhead / 1e6;
}

double Process::mac_area() const { return logic_area(kMacCells); }

double Process::sram_area(double bytes, double port_bytes) const {
  const double cells = 8 * (bytes + port_bytes * kCellsOfAPortBit);
  return cells * node.sram_cell / kArrayEfficiency * layout_overhead / 1e6;
}

double Process::wire_area(double bytes_wide, double length) const {
  return 8 * bytes_wide * node.wire_pitch / 1e3 * length;
}

double Process::voltage_squared() const { return std::pow(voltage / node.nominal, 2); }

double Process::logic_energy(double at_7nm) const {
  return at_7nm * node.energy * voltage_squared();
}

double Process::mac_energy() const { return logic_energy(kMacEnergy); }

double Process::wide_mac_energy() const { return logic_energy(kWideMacEnergy); }

// Two words are read, and one is written.
double Process::alu_energy() const {
  return logic_energy(kAluArithmetic) + 3 * 4 * register_energy();
}

// Quadric's QB datasheet puts a register at a third of a small SRAM.
double Process::register_energy() const { return sram_energy(sram_area(4 * kKiB, 0)) / 3; }

// A memory is a square of macros, and a byte travels one side of it in the mean.
double Process::sram_energy(double area) const {
  return logic_energy(kMacroEnergy) + wire_energy(std::sqrt(area));
}

double Process::wire_energy(double length) const {
  return 8 * node.wire_energy * length * voltage_squared();
}

double Process::sram_delay(double area) const {
  return kMacroDelay / node.speed + wire_delay(std::sqrt(area));
}

// Simulated ASAP7 logic leaks 9.7 times as much at 100 degrees as at 25, and its SRAM 4.9 times as
// much at 85.
Leakage Process::leakage(double logic_area, double sram_bytes) const {
  const double warmer = celsius - 25;
  const Leakage nominal{logic_area * node.logic_leakage * std::pow(9.7, warmer / 75),
                        sram_bytes / kMiB * node.sram_leakage * std::pow(4.9, warmer / 60)};
  return nominal.at_voltage(voltage / node.nominal);
}

}  // namespace npusim
