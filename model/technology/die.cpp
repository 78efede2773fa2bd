#include "technology/die.hpp"

#include <numeric>

namespace npusim {

double sum_of(const Parts& parts) {
  return std::accumulate(parts.begin(), parts.end(), 0.0,
                         [](double sum, const auto& part) { return sum + part.second; });
}

void add_parts(Parts& sum, const Parts& parts, double times) {
  sum.resize(std::max(sum.size(), parts.size()));
  for (size_t i = 0; i < parts.size(); ++i)
    sum[i] = {parts[i].first, sum[i].second + parts[i].second * times};
}

Die::Die(Technology technology, std::vector<Component> components, AutoKeys& keys)
    : technology_(std::move(technology)), components_(std::move(components)) {
  double logic_area = 0;
  double sram_area = 0;
  double sram_bytes = 0;
  for (const Component& component : components_) {
    if (component.material == Component::Material::logic) logic_area += component.area;
    if (component.material == Component::Material::sram) sram_area += component.area;
    sram_bytes += component.bytes;
  }
  leakage_ = technology_.process.leakage(logic_area, sram_bytes);
  const double density = keys.value("energy.leakage", area() > 0 ? leakage_.sum() / area() : 0);
  if (keys.is_given("energy.leakage"))
    leakage_ = Leakage{density * (area() - sram_area), density * sram_area}.at_voltage(
        technology_.voltage_over_given);
  const double multiple = keys.config().setting("energy.leakage").multiple;
  leakage_ = {leakage_.logic * multiple, leakage_.sram * multiple};
}

double Die::area() const {
  return std::accumulate(components_.begin(), components_.end(), 0.0,
                         [](double sum, const Component& one) { return sum + one.area; });
}

double Die::switching_at(double voltage) const { return std::pow(voltage / this->voltage(), 2); }

double Die::dram_idle() const {
  const bool naps = technology_.idling.mode == Idling::Mode::clock_gated;
  return naps ? technology_.dram.power_down : technology_.dram.self_refresh;
}

double Die::interface_idle() const {
  return technology_.dram.interface_leakage * technology_.idling.logic_residue;
}

Amounts Die::draw_awake(double voltage) const {
  return {leakage_at(voltage).sum(),
          technology_.dram.power_down + technology_.dram.interface_leakage};
}

Amounts Die::draw_idle(double voltage) const {
  return {technology_.idling.leakage_of(leakage_at(voltage)), dram_idle() + interface_idle()};
}

Energy Die::energy_of(const Duty& duty) const {
  const auto over_the_period = [&](double share_awake, double awake, double idle) {
    return duty.seconds * (share_awake * awake + (1 - share_awake) * idle);
  };
  const DramPrices& dram = technology_.dram;
  Energy energy{duty.switching, {}};
  for (auto& [name, part] : energy.on_chip) part *= switching_at(duty.voltage) / 1e9;
  energy.on_chip.emplace_back("leakage", over_the_period(duty.awake, draw_awake(duty.voltage).first,
                                                         draw_idle(duty.voltage).first));
  energy.external = {
      {"dram", dram.in_the_device(duty.dram) / 1e9},
      {"dram_standby", dram.in_standby(duty.dram) / 1e9 +
                           over_the_period(duty.dram_awake, dram.power_down, dram_idle())},
      {"ddr_interface",
       dram.in_the_interface(duty.dram) / 1e9 +
           over_the_period(duty.dram_awake, dram.interface_leakage, interface_idle())}};
  return energy;
}

}  // namespace npusim
