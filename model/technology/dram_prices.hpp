#pragma once

#include "fabric/memory/ddr_parameters.hpp"
#include "results/statistics.hpp"
#include "technology/auto_keys.hpp"
#include "technology/process.hpp"

namespace npusim {

/// What the chip asked of the DRAM, in bytes.
struct DramUse {
  double read = 0;
  double written = 0;
  double activated = 0;  ///< The rows that a device opened.

  DramUse& operator+=(const DramUse& other) {
    return *this = {read + other.read, written + other.written, activated + other.activated};
  }
  DramUse times(double factor) const {
    return {read * factor, written * factor, activated * factor};
  }
};

/// A device moves whole bursts.
DramUse dram_use_of(const Statistics& statistics, const DdrParameters& ddr);

/// What a chip's DRAM costs, with the controller and the PHY that are its interface.
struct DramPrices {
  // Picojoules a byte, read and written.
  Amounts device_energy;
  Amounts interface_energy;
  double activate_energy = 0;
  /// Between transfers the DRAM powers down, so what it draws beyond that goes with the bytes.
  double standby_energy = 0;
  // Milliwatts, of all channels.
  double power_down = 0;
  double self_refresh = 0;
  double interface_leakage = 0;

  double interface_area = 0;  ///< Square millimetres.
  double data_pins = 0;
  /// The device that a flat rate is priced as, or one whose file states no power. Otherwise empty.
  std::string stand_in;

  // Picojoules.
  double in_the_device(const DramUse& use) const {
    return (device_energy * Amounts{use.read, use.written}).sum() + use.activated * activate_energy;
  }
  double in_the_interface(const DramUse& use) const {
    return (interface_energy * Amounts{use.read, use.written}).sum();
  }
  double in_standby(const DramUse& use) const { return (use.read + use.written) * standby_energy; }
  double energy_of(const DramUse& use) const {
    return in_the_device(use) + in_the_interface(use) + in_standby(use);
  }
};

DramPrices dram_prices_of(const DdrParameters& ddr, const Process& process, AutoKeys& keys);

}  // namespace npusim
