#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace npusim {

/// Gives the value of a name in an expression, or refuses it.
using NameLookup = std::function<double(const std::string&)>;

/// Arithmetic as people and model exporters write it: numbers, names, `+ - * / // % **`,
/// parentheses, and the functions floor, ceil, sqrt, log2, min, max and mod. A name may hold dots,
/// and `a[-1]` is looked up as "a.-1". The result need not be finite.
double evaluate_expression(std::string_view text, const NameLookup& lookup);

/// The names that an expression uses, each once. Refuses text that is no expression.
std::vector<std::string> names_in_expression(std::string_view text);

}  // namespace npusim
