#include "explore/sweep/limit.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

using Suffixes = std::vector<std::pair<std::string_view, double>>;

/// Letter case counts here, as mW is not MW.
Suffixes suffixes_of(const Metric& metric) {
  switch (metric.unit) {
    case Metric::Unit::share:
      return {{"%", 0.01}};
    case Metric::Unit::milliwatts:
      return {{"mW", 1}, {"mw", 1}, {"W", 1e3}, {"w", 1e3}, {"uW", 1e-3}, {"\u00b5W", 1e-3}};
    case Metric::Unit::millijoules:
      return {{"mJ", 1}, {"mj", 1}, {"J", 1e3}, {"uJ", 1e-3}, {"\u00b5J", 1e-3}};
    case Metric::Unit::square_millimetres:
      return {{"mm2", 1}, {"mm^2", 1}, {"mm\u00b2", 1}};
    default:
      break;
  }
  if (metric.column == "fps") return {{"fps", 1}, {"FPS", 1}, {"Hz", 1}};
  if (metric.column == "cycles" || metric.column == "ii")
    return {{"cycles", 1}, {"k", 1e3}, {"M", 1e6}};
  return {};
}

}  // namespace

double parse_limit(std::string_view text, const Metric& metric) {
  text = trim(text);
  if (const auto plain = parse_grouped_real(text)) return *plain;
  if (metric.unit == Metric::Unit::milliseconds) return 1e3 * parse_quantity(text, Unit::time);
  if (metric.unit == Metric::Unit::bytes) return parse_quantity(text, Unit::capacity);
  const Suffixes suffixes = suffixes_of(metric);
  for (const auto& [suffix, scale] : suffixes) {
    if (!ends_with(text, suffix)) continue;
    if (const auto number = parse_grouped_real(trim(text.substr(0, text.size() - suffix.size()))))
      return *number * scale;
  }
  fail("{} takes a number{}{}, not {}", metric.column,
       suffixes.empty() ? "" : ", with or without one of ",
       fmt::join(mapped(suffixes, [](const auto& entry) { return entry.first; }), " "),
       quote(text));
}

}  // namespace npusim
