#pragma once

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

  /// Where semicolons separate the cells, a lone comma is the decimal mark.
  std::optional<double> number(size_t column) const;
  /// "" past the last cell.
  std::string_view cell(size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : std::string_view();
  }
};

/// Reads cells separated by commas, semicolons, tabs or bars, whichever the text uses most unless
/// `separator` says. Leaves out blank rows and rows that start with '#'. Messages begin with
/// `file`.
std::vector<CsvRow> parse_csv(std::string_view text, std::string_view file, char separator = 0);

/// A text cell, quoted as needed, that a spreadsheet will not take for a formula.
std::string csv_text(std::string_view text);

}  // namespace npusim
