#pragma once

#include <array>

#include "results/table.hpp"

namespace npusim {

/// A wide table, split for people at its `folds_at`, which must be set.
inline std::array<Table, 2> halves_of(const Table& table) {
  std::array halves{table, table};
  for (size_t column = 1; column < table.columns.size(); ++column)
    halves.at(column < table.place_of(table.folds_at) ? 1 : 0).columns[column].style =
        Style::hidden;
  halves[0].folds_at = halves[1].folds_at = "";
  return halves;
}

}  // namespace npusim
