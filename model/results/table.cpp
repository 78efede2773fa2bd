#include "results/table.hpp"

#include <array>

#include <fmt/format.h>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/csv.hpp"
#include "io/encoding.hpp"
#include "io/text.hpp"
#include "results/table_halves.hpp"

namespace npusim {
namespace {

using Texts = std::vector<std::string>;

/// At least four significant digits, and no exponent.
std::string number_text(double value) {
  if (std::abs(value) >= 10'000) return with_commas(std::llround(value));
  const int digits = value == 0 ? 0 : 3 - static_cast<int>(std::floor(std::log10(std::abs(value))));
  return fmt::format("{:.{}f}", value, std::clamp(digits, 0, 9));
}

std::vector<size_t> shown_columns(const Table& table) {
  std::vector<size_t> shown;
  for (size_t column = 0; column < table.columns.size(); ++column) {
    if (table.columns[column].style != Style::hidden) shown.push_back(column);
  }
  return shown;
}

/// The titles, then the rows.
std::vector<Texts> shown_cells(const Table& table) {
  const std::vector<size_t> shown = shown_columns(table);
  std::vector<Texts> lines{mapped(shown, [&](size_t c) { return table.columns[c].title; })};
  for (const auto& row : table.rows) {
    lines.push_back(
        mapped(shown, [&](size_t c) { return to_text(row[c], table.columns[c].style); }));
  }
  return lines;
}

std::string csv_cell(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return csv_text(*text);
  if (const auto* list = std::get_if<Texts>(&value)) return csv_text(join(*list, ";"));
  if (const auto* number = std::get_if<double>(&value)) return fmt::format("{}", *number);
  if (const auto* count = std::get_if<int64_t>(&value)) return std::to_string(*count);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  return std::holds_alternative<std::monostate>(value) ? "" : to_text(value, Style::text);
}

}  // namespace

size_t Table::place_of(std::string_view column) const {
  const auto found =
      std::find_if(columns.begin(), columns.end(), [&](const Field& f) { return f.key == column; });
  assert_law(found != columns.end(), "the table '{}' has no column '{}'", key, column);
  return found - columns.begin();
}

double Table::number(size_t row, std::string_view column) const {
  return number_in(at(row, column)).value_or(std::nan(""));
}

std::string Table::text(size_t row, std::string_view column) const {
  return to_text(at(row, column), Style::text);
}

void Table::add_row(std::vector<Cell> cells) {
  std::vector<Value>& row = rows.emplace_back(columns.size());
  // Cells mostly come in the order of their columns.
  size_t place = 0;
  for (Cell& cell : cells) {
    if (place == columns.size() || columns[place].key != cell.column) place = place_of(cell.column);
    row[place++] = std::move(cell.value);
  }
}

void Table::sort_falling_by(std::string_view column) {
  std::stable_sort(rows.begin(), rows.end(),
                   [place = place_of(column)](const auto& a, const auto& b) {
                     return number_in(a[place]) > number_in(b[place]);
                   });
}

std::optional<double> number_in(const Value& value) {
  if (const auto* count = std::get_if<int64_t>(&value)) return real(*count);
  if (const auto* number = std::get_if<double>(&value)) return *number;
  return std::nullopt;
}

Value value_or_none(double number) {
  if (std::isnan(number)) return {};
  return number;
}

std::string padded(std::string text, size_t width) {
  return text.append(width - std::min(width, display_width(text)), ' ');
}

std::string to_text(const Value& value, Style style) {
  if (const auto* text = std::get_if<std::string>(&value)) return printable(*text);
  if (const auto* list = std::get_if<Texts>(&value)) return printable(join(*list, ", "));
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "yes" : "no";
  if (const auto* shape = std::get_if<std::vector<int64_t>>(&value)) {
    return shape->empty() ? "scalar" : fmt::format("{}", fmt::join(*shape, "x"));
  }
  if (std::holds_alternative<std::monostate>(value)) return "-";
  const auto* count = std::get_if<int64_t>(&value);
  const double number = count != nullptr ? real(*count) : std::get<double>(value);
  const int64_t whole = count != nullptr ? *count : saturate(std::round(number));
  switch (style) {
    case Style::bytes:
      return to_text(Bytes(whole));
    case Style::percent:
      return fmt::format("{:.{}f}%", 100 * number, number < 0.1 && number > 0 ? 2 : 1);
    case Style::signed_percent:
      return fmt::format("{:+.1f}%", 100 * number);
    case Style::number:
      return number_text(number);
    default:
      return with_commas(whole);
  }
}

std::string to_text(const Table& table) {
  if (!table.folds_at.empty()) {
    const auto halves = halves_of(table);
    return to_text(halves[0]) + '\n' + to_text(halves[1]);
  }
  constexpr size_t widest_padding = 100;
  const std::vector<size_t> shown = shown_columns(table);
  const std::vector<Texts> lines = shown_cells(table);
  std::vector<size_t> widths(shown.size());
  for (const Texts& line : lines) {
    for (size_t i = 0; i < line.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(display_width(line[i]), widest_padding));
    }
  }
  std::string text;
  for (const Texts& line : lines) {
    for (size_t i = 0; i < line.size(); ++i) {
      const std::string gap(widths[i] - std::min(widths[i], display_width(line[i])), ' ');
      text += table.columns[shown[i]].style == Style::text ? line[i] + gap : gap + line[i];
      text += "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string to_markdown(const Table& table) {
  std::vector<Texts> lines = shown_cells(table);
  lines.insert(lines.begin() + 1, mapped(shown_columns(table), [&](size_t column) {
                 return std::string(table.columns[column].style == Style::text ? "---" : "--:");
               }));
  std::string text;
  for (const Texts& line : lines) text += "| " + join(line, " | ") + " |\n";
  return text;
}

std::string to_csv(const Table& table) {
  std::string text =
      join(mapped(table.columns, [](const Field& f) { return csv_text(f.key); }), ",") + '\n';
  for (const auto& row : table.rows) text += join(mapped(row, csv_cell), ",") + '\n';
  return text;
}

}  // namespace npusim
