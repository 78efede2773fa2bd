#pragma once

#include "technology/process_node.hpp"

namespace npusim {

/// Milliwatts.
struct Leakage {
  double logic = 0;
  double sram = 0;

  double sum() const { return logic + sram; }
  /// At `times` the voltage.
  Leakage at_voltage(double times) const;
};

/// Square micrometres of cells at 7 nm. Assumed.
constexpr double kAluCells = 1090;

/// What the parts of any chip cost in a node, at one voltage and temperature. Areas are in square
/// millimetres as laid out, lengths in millimetres, energies in picojoules, and times in seconds.
struct Process {
  ProcessNode node;
  double voltage = 0;
  double celsius = 25;
  /// A core's area over that of its bare MACs and SRAM macros.
  double layout_overhead = 1;
  /// To bring one MAC its operands from the nearest registers, at 7 nm.
  double operand_energy_at_7nm = 0;

  /// Of cells that take so many square micrometres at 7 nm.
  double logic_area(double cells_at_7nm) const;
  double mac_area() const;
  /// Of a 32-bit ALU with its multiplier, registers and ports.
  double alu_area() const { return logic_area(kAluCells); }
  /// Of a memory that reads or writes `port_bytes` in a cycle.
  double sram_area(double bytes, double port_bytes) const;
  double wire_area(double bytes_wide, double length) const;

  /// Of logic that takes `at_7nm` in that node, at its nominal voltage.
  double logic_energy(double at_7nm) const;
  double mac_energy() const;
  double wide_mac_energy() const;
  double operand_energy() const { return logic_energy(operand_energy_at_7nm); }
  /// Of one instruction of a 32-bit ALU, with its registers.
  double alu_energy() const;
  // Each for one byte.
  double register_energy() const;
  double sram_energy(double area) const;
  double wire_energy(double length) const;

  double sram_delay(double area) const;
  double wire_delay(double length) const { return 1e-12 * node.wire_delay * length; }

  Leakage leakage(double logic_area, double sram_bytes) const;

 private:
  double voltage_squared() const;
};

}  // namespace npusim
