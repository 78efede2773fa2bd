#pragma once

#include <optional>

#include "core/diagnostic.hpp"
#include "technology/process_node.hpp"

namespace npusim {

/// Ties a design's clock to its voltage: the clock is in proportion to the voltage above the node's
/// threshold. Clocks are in hertz.
class Supply {
 public:
  /// `nominal_clock` is what the design reaches at the node's nominal voltage. Without a `fixed`
  /// voltage, each clock gets the least that reaches it.
  Supply(const ProcessNode& node, double nominal_clock, std::optional<double> fixed)
      : node_(node),
        slope_(nominal_clock / (node.nominal - node.threshold)),
        floor_(fixed.value_or(node.floor)),
        ceiling_(fixed.value_or(node.ceiling)),
        is_fixed_(fixed.has_value()) {}

  double clock_at(double voltage) const;
  /// Never below the floor or above the ceiling.
  double voltage_for(double clock) const;
  /// A slower clock than this saves no voltage.
  double clock_at_the_floor() const { return clock_at(floor_); }
  double highest_clock() const { return clock_at(ceiling_); }
  std::optional<Diagnostic> why_infeasible(double clock) const;

 private:
  ProcessNode node_;
  double slope_;
  double floor_;
  double ceiling_;
  bool is_fixed_;
};

}  // namespace npusim
