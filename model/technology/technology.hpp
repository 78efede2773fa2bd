// The technology that a config chooses, for any machine.
#pragma once

#include "technology/dram_prices.hpp"
#include "technology/supply.hpp"

namespace npusim {

/// The MACs that an operand feeds from a register, in the cores that we price. Assumed.
constexpr double kOperandReuse = 16;

/// What a core does between jobs.
struct Idling {
  enum class Mode { clock_gated, retention, off };

  Mode mode = Mode::clock_gated;
  double wake_seconds = 0;
  // The shares of their leakage that are left.
  double logic_residue = 1;
  double sram_residue = 1;

  bool loses_memory() const { return mode == Mode::off; }
  double leakage_of(const Leakage& awake) const {
    return awake.logic * logic_residue + awake.sram * sram_residue;
  }
};

/// How a chip meets a set frame rate.
enum class Pacing { best, race, slow };

struct Technology {
  Supply supply;
  Process process;  ///< At the voltage of the chip's clock.
  Idling idling = {};
  DramPrices dram = {};
  double frame_rate = 0;  ///< At which power is wanted, or 0 for full speed.
  Pacing pacing = Pacing::best;
  double window = 0;  ///< The seconds over which the peak power is a mean.
  /// The chip's voltage over that at which the config's own energies hold.
  double voltage_over_given = 1;

  /// An `energy.` key at the chip's voltage. It counts in `unit`s.
  double energy(AutoKeys& keys, std::string_view key, double derived, double unit = 1) const {
    return keys.value_in(unit, key, derived, voltage_over_given * voltage_over_given);
  }
};

/// The keys that every machine with an area and a power has.
std::vector<Parameter> technology_parameters();
/// A key for an area or an energy, which follows from the node unless the config sets it.
Parameter price_parameter(std::string key, std::string description);

/// The config's process at its node's nominal voltage.
Process process_of(const Config& config);
Technology technology_of(AutoKeys& keys, Hertz clock, const DdrParameters& ddr);

}  // namespace npusim
