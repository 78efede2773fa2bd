// What a chip is made of, and what it draws for a period of work.
#pragma once

#include "technology/technology.hpp"

namespace npusim {

/// An amount for each of a chip's components.
using Parts = std::vector<std::pair<std::string_view, double>>;

double sum_of(const Parts& parts);
/// Adds `parts` so many times to a sum that is empty, or has the same names in the same order.
void add_parts(Parts& sum, const Parts& parts, double times);

/// One kind of component, over all cores.
struct Component {
  enum class Material { logic, sram, wires };

  std::string_view name;
  Material material = Material::logic;
  double area = 0;
  double bytes = 0;  ///< Of an SRAM.
};

/// One period of a chip's work, which repeats.
struct Duty {
  double seconds = 0;
  double frames = 0;
  double voltage = 0;
  Parts switching = {};  ///< Picojoules, at the voltage of the chip's own clock.
  DramUse dram = {};
  /// The shares of the period in which the mean core is awake, and in which any core is.
  double awake = 1;
  double dram_awake = 1;
};

/// Millijoules.
struct Energy {
  Parts on_chip;
  Parts external;  ///< Of the DRAM and its interface.

  double total() const { return sum_of(on_chip) + sum_of(external); }
};

/// Draws are in milliwatts, on the chip and outside it.
class Die {
 public:
  Die(Technology technology, std::vector<Component> components, AutoKeys& keys);

  const Technology& technology() const { return technology_; }
  const std::vector<Component>& components() const { return components_; }
  /// Square millimetres, without the DRAM interface.
  double area() const;
  double area_with_ddr_interface() const { return area() + technology_.dram.interface_area; }
  double voltage() const { return technology_.process.voltage; }

  /// The factor on the switching energy at another voltage.
  double switching_at(double voltage) const;
  Leakage leakage_at(double voltage) const {
    return leakage_.at_voltage(voltage / this->voltage());
  }
  /// What it draws whatever it does.
  Amounts draw_awake(double voltage) const;
  Amounts draw_idle(double voltage) const;
  Energy energy_of(const Duty& duty) const;

 private:
  double dram_idle() const;
  double interface_idle() const;

  Technology technology_;
  std::vector<Component> components_;
  Leakage leakage_;
};

}  // namespace npusim
