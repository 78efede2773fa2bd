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

std::string Diagnostic::place() const {
  return printable(fmt::format("{}", fmt::join(places, ": ")));
}

std::string Diagnostic::text() const {
  return (places.empty() ? "" : place() + ": ") + message + (advice.empty() ? "" : "; " + advice);
}

std::vector<std::string> texts_of(const std::vector<Diagnostic>& diagnostics) {
  return mapped(diagnostics, [](const Diagnostic& diagnostic) { return diagnostic.text(); });
}

}  // namespace npusim
