#pragma once

#include <array>

#include "explore/stored_run.hpp"

namespace npusim {

/// Two runs side by side, A and B.
struct Diff {
  std::vector<Figure> heading;
  Table config;   ///< The keys that differ.
  Table figures;  ///< The totals.
  Table changes;  ///< By operator or by layer, the largest change in time first.
  std::vector<std::string> notes;
  double rounding_us = 0;  ///< A smaller change is only the rounding to whole cycles.
  std::array<double, 2> clock_hz = {};
};

Diff diff(const StoredRun& a, const StoredRun& b);

/// With `whole`, every change; otherwise the largest.
std::string to_text(const Diff& diff, bool whole);
std::string to_json(const Diff& diff);
std::string to_html(const Diff& diff);

}  // namespace npusim
