#include "core/diagnostic.hpp"

#include <fmt/format.h>

#include "core/containers.hpp"
#include "core/printable.hpp"

namespace npusim {

Diagnostic Diagnostic::at(std::string outer_place) const {
  Diagnostic placed = *this;
  placed.places.insert(placed.places.begin(), std::move(outer_place));
  return placed;
}

Diagnostic Diagnostic::as_warning() const {
  Diagnostic warning = *this;
  warning.is_warning = true;
  return warning;
}

std::string Diagnostic::place() const {
  return printable(fmt::format("{}", fmt::join(places, ": ")));
}

std::string Diagnostic::text() const {
  return (places.empty() ? "" : place() + ": ") + message + (advice.empty() ? "" : "; " + advice);
}

std::vector<std::string> texts_of(const std::vector<Diagnostic>& diagnostics) {
  return mapped(diagnostics, [](const Diagnostic& diagnostic) { return diagnostic.text(); });
}

std::vector<Diagnostic> all_at(const std::string& place,
                               const std::vector<Diagnostic>& diagnostics) {
  return mapped(diagnostics, [&](const Diagnostic& diagnostic) { return diagnostic.at(place); });
}

std::vector<Diagnostic> as_warnings(const std::vector<Diagnostic>& diagnostics) {
  return mapped(diagnostics, [](const Diagnostic& diagnostic) { return diagnostic.as_warning(); });
}

std::vector<Diagnostic> warnings_among(const std::vector<Diagnostic>& diagnostics) {
  std::vector<Diagnostic> warnings;
  std::copy_if(diagnostics.begin(), diagnostics.end(), std::back_inserter(warnings),
               [](const Diagnostic& diagnostic) { return diagnostic.is_warning; });
  return warnings;
}

}  // namespace npusim
