// What a sweep varied, as its rows show it to the charts.
#pragma once

#include "explore/sweep/summary.hpp"
#include "results/html/page.hpp"

namespace npusim {

/// A config, or keys that move together.
struct Dimension {
  std::string title;
  std::vector<std::string> labels;
  std::vector<size_t> position_of;   ///< For each design.
  std::vector<double> numbers = {};  ///< Each label's value in base units; NaN for a word.

  bool is_numeric() const;
};

/// The dimensions that vary, the one with the most values first.
std::vector<Dimension> dimensions_of(const SweepSummary& summary);

/// Values lie where their numbers put them: on a logarithmic axis if they rise by factors.
Chart::Axis axis_of(const Dimension& dimension);

}  // namespace npusim
