#pragma once

#include "explore/sweep/rows.hpp"

namespace npusim {

/// The right side of a constraint, in the unit of the metric's column. It reads "2ms", "1.5 W" or
/// "10%", and takes a plain number as it is. Refuses anything else.
double parse_limit(std::string_view text, const Metric& metric);

}  // namespace npusim
