#include "technology/supply.hpp"

#include "results/result.hpp"

namespace npusim {

double Supply::clock_at(double voltage) const {
  return slope_ * std::max(voltage - node_.threshold, 0.0);
}

double Supply::voltage_for(double clock) const {
  // To a microvolt, so that the nominal clock gives the very nominal voltage.
  return std::clamp(std::round(1e6 * (node_.threshold + clock / slope_)) / 1e6, floor_, ceiling_);
}

std::optional<Diagnostic> Supply::why_infeasible(double clock) const {
  if (floor_ < node_.floor || ceiling_ > node_.ceiling)
    return Diagnostic{kInfeasible,
                      fmt::format("{} works from {:g} to {:g} V, and not at {:g} V", node_.name,
                                  node_.floor, node_.ceiling, floor_),
                      "", "change technology.voltage"};
  if (clock <= highest_clock() * (1 + 1e-9)) return std::nullopt;
  return Diagnostic{
      kInfeasible,
      fmt::format(
          "the clock of {} is past the {:.0f} MHz that {} reaches at {} {:g} V, so the chip "
          "cannot be built and its power is understated",
          to_text(Hertz(saturate(clock))), std::floor(highest_clock() / 1e6), node_.name,
          is_fixed_ ? "the set" : "its ceiling of", ceiling_),
      "",
      is_fixed_ ? "lower the clock, or raise technology.voltage"
                : "lower the clock, or use a faster technology.node"};
}

}  // namespace npusim
