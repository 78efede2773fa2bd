#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/units.hpp"

namespace npusim {

/// Where a value comes from.
enum class Origin {
  published,  ///< By the vendor.
  assumed,    ///< Unknown; our guess.
  fitted,     ///< To measurements.
  chosen,     ///< By whoever wrote the config or the command.
  derived,    ///< From other values, as the key is `auto`.
};

/// The value of a quantity that is `auto`, until the machine has worked it out.
constexpr double kAuto = -1e300;

/// The range of the factor in "1.5 x auto".
constexpr double kLeastMultiple = 0.001;
constexpr double kMostMultiple = 1000;

std::string_view name_of(Origin origin);
/// "auto" for a multiple of 1, and otherwise as in "1.5 x auto".
std::string auto_times(double multiple);
double to_three_digits(double value);

/// A config key, declared once. Validation, --set, --show-config and the reference derive from it.
struct Parameter {
  enum class Kind { quantity, flag, choice, path, text };

  std::string key;
  std::string fallback;             ///< The default, as a user would write it.
  Origin origin = Origin::assumed;  ///< Of the default.
  std::string description;
  Kind kind = Kind::quantity;
  Unit unit = Unit::count;
  double least = 0;
  double most = 0;
  std::vector<std::string> choices;
  std::string scaling;  ///< For a width, how it grows with the array.
  /// A design choice and not an unknown, so an ensemble leaves it alone whatever its origin.
  bool is_a_choice_of_design = false;
  /// Other unknowns or published facts settle it, so an ensemble leaves it alone too.
  bool is_implied = false;
  /// For an unknown that takes one of a few values: those that an ensemble tries.
  std::vector<std::string> open_values;

  /// A flag gives 0 or 1, and a choice its position. Refuses a value outside the range.
  double parse(std::string_view text) const;
  std::string format(double value) const;
  /// "1 to 1024", or the choices.
  std::string range() const;
  /// Resolves a path relative to the file `named_in`. One of `choices` stays a plain word.
  std::string located(std::string_view text, const std::string& named_in) const;
  /// A quantity whose default is `auto`. The machine then derives it from other values.
  bool may_be_auto() const { return kind == Kind::quantity && fallback == "auto"; }
  /// The factor in "1.5 x auto", or 1 for any other text.
  double multiple_in(std::string_view text) const;
  bool holds_words() const { return kind == Kind::path || kind == Kind::text; }

  /// A quantity within its range, and as a person would write it.
  double rounded(double value) const;
};

Parameter quantity(std::string key, Unit unit, std::string fallback,
                   std::pair<std::string_view, std::string_view> range, Origin origin,
                   std::string description, std::string scaling = "");
Parameter flag(std::string key, bool fallback, Origin origin, std::string description);
inline Parameter by_design(Parameter parameter) {
  parameter.is_a_choice_of_design = true;
  return parameter;
}
inline Parameter implied(Parameter parameter) {
  parameter.is_implied = true;
  return parameter;
}
inline Parameter open_among(std::vector<std::string> values, Parameter parameter) {
  parameter.open_values = std::move(values);
  return parameter;
}
/// Names a file, or nothing.
Parameter file_path(std::string key, std::string description);
/// Names one of `choices`, of which the first is the default, or a file.
Parameter choice_or_file(std::string key, std::vector<std::string> choices,
                         std::string description);
/// Any text. The machine parses it.
Parameter free_text(std::string key, std::string description);
/// The first of `choices` is the default.
Parameter choice(std::string key, std::vector<std::string> choices, Origin origin,
                 std::string description);

}  // namespace npusim
