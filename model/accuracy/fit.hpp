// The numerical side of calibration, which knows nothing of simulators.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace npusim {

/// A point has one coordinate from 0 to 1 for each parameter. Residuals are logarithms of ratios.
using Point = std::vector<double>;
using Residuals = std::function<std::vector<double>(const Point&)>;

/// Minimises a loss that grows with the square of small residuals and in step with large ones, so
/// that a few rows on the wrong side of a cliff do not bend the rest. Calls `residuals` at most
/// about `evaluations` times.
Point fit(const Residuals& residuals, const Point& start, int64_t evaluations);

/// Each coordinate's standard error, given that the other coordinates may compensate for it. It is
/// infinite for a coordinate that the data do not determine at all.
std::vector<double> standard_errors(const Residuals& residuals, const Point& fitted);

}  // namespace npusim
