#pragma once

#include "cli/program.hpp"
#include "io/csv.hpp"

namespace npusim {

/// Runs sweeps, and reads their CSV files.
class Sweeping : public Program {
 protected:
  /// A column of a CSV file in the scratch folder.
  std::vector<std::string> column(const std::string& file, const std::string& name) const {
    const std::vector<CsvRow> rows = parse_csv(folder.read(file), file);
    const size_t index =
        std::find(rows[0].cells.begin(), rows[0].cells.end(), name) - rows[0].cells.begin();
    return mapped(std::vector(rows.begin() + 1, rows.end()),
                  [&](const CsvRow& row) { return std::string(row.cell(index)); });
  }
  std::string to(const std::string& file) const { return " --csv " + folder.path(file); }
};

}  // namespace npusim
