#include "accuracy/parts.hpp"

#include <set>

#include "core/containers.hpp"
#include "core/errors.hpp"

namespace npusim {
namespace {

std::vector<std::string> texts_under(const Table& table, std::string_view column) {
  return mapped(sequence<size_t>(0, table.rows.size()),
                [&](size_t row) { return table.text(row, column); });
}

size_t place_among(const std::vector<std::string>& names, std::string_view name, const char* what,
                   const char* option) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return found - names.begin();
  const std::string hint = did_you_mean(name, names);
  fail("the workload has no {} {}{}", what, quote(name),
       hint.empty() ? fmt::format("; {} lists them", option) : hint);
}

const std::vector<std::string>& operators_of_layer(const Table& layers, size_t row) {
  return std::get<std::vector<std::string>>(layers.at(row, "operators"));
}

/// The names in the order in which they run.
std::vector<std::string> operators_in_order(const Table& layers) {
  std::vector<std::string> names;
  for (size_t row = 0; row < layers.rows.size(); ++row)
    append(names, operators_of_layer(layers, row));
  return names;
}

std::vector<std::string> operators_meant_by(const std::string& text, const Result& result) {
  const std::vector<std::string> names = texts_under(result.operators, "name");
  if (contains(names, text)) return {text};
  std::vector<std::string> of_type;
  for (size_t row = 0; row < names.size(); ++row) {
    if (equal_ignoring_case(result.operators.text(row, "type"), text))
      of_type.push_back(names[row]);
  }
  if (!of_type.empty()) return of_type;
  const std::vector<std::string> ordered = operators_in_order(result.layers);
  const auto place_of = [&](const std::string& name) {
    return static_cast<int64_t>(place_among(ordered, trim(name), "operator", "--operators"));
  };
  const size_t dots = text.find("..");
  const int64_t first = place_of(text.substr(0, dots));
  const int64_t last = dots == std::string::npos ? first : place_of(text.substr(dots + 2));
  if (last < first) fail("{} runs before {}", quote(ordered[last]), quote(ordered[first]));
  return {ordered.begin() + first, ordered.begin() + last + 1};
}

}  // namespace

std::vector<size_t> operator_rows_of(const Measurement& measurement, const Result& result) {
  if (result.operators.rows.empty())
    fail("the {} machine has no cycles by operator or by region, as its layers all work at once",
         result.machine.kind);
  std::vector<std::string> names;
  if (measurement.operators.empty()) {
    const std::vector<std::string> regions = texts_under(result.layers, "name");
    if (!contains(regions, measurement.region) &&
        contains(texts_under(result.operators, "name"), measurement.region))
      fail(
          "no region is named after {} here, as this config fuses otherwise; list the region's "
          "operators in the column 'operator'",
          quote(measurement.region));
    names = operators_of_layer(result.layers,
                               place_among(regions, measurement.region, "region", "--layers"));
  }
  for (const std::string& text : measurement.operators)
    append(names, operators_meant_by(text, result));
  const std::set<std::string> wanted(names.begin(), names.end());
  std::vector<size_t> rows;
  for (size_t row = 0; row < result.operators.rows.size(); ++row) {
    if (wanted.count(result.operators.text(row, "name")) > 0) rows.push_back(row);
  }
  return rows;
}

}  // namespace npusim
