#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/quantities.hpp"

namespace npusim {

/// A list of integers is a shape.
using Value = std::variant<std::monostate, bool, int64_t, double, std::string,
                           std::vector<std::string>, std::vector<int64_t>>;

/// How a value is shown to a person. JSON and CSV always hold the plain value.
enum class Style { text, count, bytes, number, percent, signed_percent, hidden };

struct Field {
  std::string key;    ///< In JSON and CSV.
  std::string title;  ///< In text.
  Style style = Style::text;
};

/// One named value. A dotted key nests in JSON.
struct Figure {
  Field field;
  Value value;
};

/// A figure for JSON and CSV alone.
inline Figure datum(std::string key, Value value) {
  return {{std::move(key), "", Style::hidden}, std::move(value)};
}

/// A value under the key of its column.
struct Cell {
  std::string column;
  Value value;
};

struct Table {
  std::string key;
  std::vector<Field> columns;
  std::vector<std::vector<Value>> rows = {};
  bool is_detail = false;  ///< A run's text shows it only with the layers.

  /// The key of the column at which text splits a wide table in two. Both halves show the first
  /// column.
  std::string folds_at = "";

  // A key that no column has is a logic error.
  /// Columns that `cells` leave out have no value.
  void add_row(std::vector<Cell> cells);
  const Value& at(size_t row, std::string_view column) const {
    return rows.at(row).at(place_of(column));
  }
  Value& at(size_t row, std::string_view column) { return rows.at(row).at(place_of(column)); }
  /// NaN where the cell holds no number.
  double number(size_t row, std::string_view column) const;
  std::string text(size_t row, std::string_view column) const;
  size_t place_of(std::string_view column) const;
  /// Rows with no number there go last, and equal ones keep their order.
  void sort_falling_by(std::string_view column);
};

std::optional<double> number_in(const Value& value);
/// No value for NaN.
Value value_or_none(double number);

std::string to_text(const Value& value, Style style);
/// Aligned columns under their titles.
std::string to_text(const Table& table);
std::string to_markdown(const Table& table);
/// Lists are joined by semicolons.
std::string to_csv(const Table& table);

/// Pads on the right to `width` characters.
std::string padded(std::string text, size_t width);

}  // namespace npusim
