#pragma once

#include <string>
#include <vector>

namespace npusim {

/// An error, a warning or a notice. Code that must react to one reads these fields, never the text.
struct Diagnostic {
  std::string kind;  ///< A stable name for scripts, such as "partition-limit".
  std::string message;
  std::string operator_name = "";  ///< The operator that it is about, if any.
  std::string advice = "";         ///< What to change.
  /// Where it arose, from the outside in: a file and its line or an option, and then a key.
  std::vector<std::string> places = {};
  /// In a list that mixes the two: a warning doubts the result, and a notice says what was done.
  bool is_warning = false;

  Diagnostic at(std::string outer_place) const;
  Diagnostic as_warning() const;
  /// "chip.yaml:3: clock", or "" where it has no place.
  std::string place() const;
  /// "PLACE: MESSAGE; ADVICE".
  std::string text() const;

  friend bool operator==(const Diagnostic& a, const Diagnostic& b) { return a.text() == b.text(); }
};

std::vector<std::string> texts_of(const std::vector<Diagnostic>& diagnostics);
/// Each of `diagnostics`, at an outer place.
std::vector<Diagnostic> all_at(const std::string& place,
                               const std::vector<Diagnostic>& diagnostics);
std::vector<Diagnostic> as_warnings(const std::vector<Diagnostic>& diagnostics);
std::vector<Diagnostic> warnings_among(const std::vector<Diagnostic>& diagnostics);

}  // namespace npusim
