#pragma once

#include <string>
#include <vector>

#include "core/arithmetic.hpp"

namespace npusim {

/// An Einsum equation with one label for each axis.
struct Equation {
  std::vector<std::string> operands;
  std::string result;
};

/// Spells out "..." with unused letters, and supplies an implicit result.
Equation parse_equation(const std::string& text, const std::vector<int64_t>& ranks);

}  // namespace npusim
