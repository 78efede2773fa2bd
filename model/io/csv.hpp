#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/arithmetic.hpp"

namespace npusim {

struct CsvRow {
  int64_t line = 0;
  std::vector<std::string> cells;  ///< Trimmed, without empty cells at the end.
  char separator = ',';
  bool is_comment = false;  ///< It starts with '#'.

  /// Where semicolons separate the cells, a lone comma is the decimal mark.
  std::optional<double> number(size_t column) const;
  /// Whether the row has several cells and one is a number, as in commented-out data.
  bool holds_a_number() const;
  /// Whether this cell and the one before could be one number, such as 1,024, saved without quotes.
  bool may_end_a_number(size_t column) const;
  /// "" past the last cell.
  std::string_view cell(size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : std::string_view();
  }
};

/// Visits each row that is not blank. Without a `separator`, it takes the most frequent of comma,
/// semicolon, tab and bar. Errors, also those from `visit`, are placed at `file` and the line.
void for_each_csv_row(std::string_view text, std::string_view file,
                      const std::function<void(const CsvRow&)>& visit, char separator = 0);
/// All rows but comments.
std::vector<CsvRow> parse_csv(std::string_view text, std::string_view file, char separator = 0);

/// Whether a row of this name adds up the others.
bool names_a_total(std::string_view name);

/// A text cell, quoted as needed, that a spreadsheet will not take for a formula.
std::string csv_text(std::string_view text);

}  // namespace npusim
