#include "formats/measurement_table.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/csv.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

constexpr std::string_view kVersionLine = "# gpnpu-measurements ";
constexpr int64_t kMostMeasurements = 10'000;

const std::vector<std::string>& table_columns() {
  static const std::vector<std::string> columns{"workload", "config", "set",       "batch",
                                                "input",    "dim",    "end_nodes", "precision",
                                                "label",    "kind",   "source",    "note"};
  return columns;
}

const std::vector<std::string>& figure_columns() {
  static const std::vector<std::string> columns{"fps", "latency_ms", "cycles", "mac_utilization",
                                                "ii",  "contexts"};
  return columns;
}

std::string column_named(std::string_view title) {
  if (letters_and_digits(title) == "model") return "workload";
  if (contains(split("notes remark remarks comment comments", ' '), letters_and_digits(title)))
    return "note";
  std::vector<std::string> known = table_columns();
  append(known, figure_columns());
  for (const std::string& column : known) {
    if (letters_and_digits(column) == letters_and_digits(title)) return column;
  }
  if (has_part(title, ".")) return lower(title);
  const std::string hint = did_you_mean(title, known);
  fail("unknown column {}{}", quote(title),
       hint.empty() ? "; use " + join(known, ", ") + ", or a dotted key of a run's JSON" : hint);
}

std::vector<std::string> words_of(std::string_view cell) {
  std::vector<std::string> words;
  for (const std::string_view word : split(cell, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

void describe_run(Measurement& run, const std::string& column, const std::string& cell,
                  const std::string& file) {
  if (column == "workload") run.workload = or_shipped(beside(file, cell), cell, kWorkloads);
  if (column == "config") run.config = or_shipped(beside(file, cell), cell, kConfigs);
  if (column == "set") run.overrides = words_of(cell);
  if (column == "batch") run.options.batch = cell;
  if (column == "input") run.options.inputs = words_of(cell);
  if (column == "dim") run.options.dimensions = words_of(cell);
  if (column == "end_nodes") run.options.end_nodes = {cell};
  if (column == "precision") run.options.precisions = words_of(cell);
  if (column == "label") run.label = cell;
  if (column == "kind") run.kind = cell;
}

Measurement with_figure(Measurement run, const std::string& column, const CsvRow& row,
                        size_t index) {
  const std::string_view cell = row.cell(index);
  run.figure = column == "contexts" ? "allocation.contexts" : column;
  run.one_or_many = column == "contexts" && (lower(cell) == "one" || lower(cell) == "many");
  const std::optional<double> value =
      run.one_or_many ? (lower(cell) == "one" ? 1 : 2) : row.number(index);
  if (!value || *value <= 0) fail_at(column, "expected a positive number, not {}", quote(cell));
  if (parse_grouped_real(cell).value_or(*value) != *value)
    fail_at(column, "{} may be {} or {}; write one of those", quote(cell), *value,
            *parse_grouped_real(cell));
  run.value = *value;
  return run;
}

std::vector<Measurement> read_row(const CsvRow& row, const std::vector<std::string>& columns,
                                  const std::string& file) {
  if (row.cells.size() > columns.size())
    fail("{} cells under {} columns", row.cells.size(), columns.size());
  Measurement run;
  run.place = line_of(file, row.line);
  std::vector<size_t> figures;
  for (size_t i = 0; i < row.cells.size(); ++i) {
    if (row.cells[i].empty()) continue;
    if (!contains(table_columns(), columns[i])) figures.push_back(i);
    describe_run(run, columns[i], row.cells[i], file);
  }
  if (run.workload.empty()) fail("the row names no workload");
  if (figures.empty()) fail("the row has no measured figure, such as fps or latency_ms");
  parse_read_options(run.options);
  return mapped(figures, [&](size_t i) { return with_figure(run, columns[i], row, i); });
}

}  // namespace

std::vector<Measurement> parse_measurement_table(std::string_view text, const std::string& file) {
  if (starts_with(text, kVersionLine)) {
    const std::string_view rest = text.substr(kVersionLine.size());
    const std::string_view version = rest.substr(0, rest.find_first_of(" ,;\t\n"));
    if (parse_integer(version) != kMeasurementsVersion) {
      fail_at(line_of(file, 1), "this table is of version {}, and this release reads version {}",
              quote(version), kMeasurementsVersion);
    }
  }
  std::vector<CsvRow> rows = parse_csv(text, file);
  const auto names_the_workload = [](const std::string& title) {
    return letters_and_digits(title) == "workload" || letters_and_digits(title) == "model";
  };
  const auto header = std::find_if(rows.begin(), rows.end(), [&](const CsvRow& row) {
    return any_of(row.cells, names_the_workload);
  });
  if (header != rows.end()) rows.erase(rows.begin(), header);
  if (rows.size() < 2)
    fail_at(file,
            "expected a row of column names, as in 'workload,batch,fps', and a row for each run");
  if (count_of(rows) > kMostMeasurements + 1)
    fail_at(file, "more rows than the limit of {}", with_commas(kMostMeasurements));
  std::vector<std::string> columns;
  at_place(line_of(file, rows[0].line), [&] {
    for (const std::string& title : rows[0].cells) {
      if (contains(columns, column_named(title)))
        fail("the column {} is there twice", quote(title));
      columns.push_back(column_named(title));
    }
  });
  std::vector<Measurement> measurements;
  for (size_t i = 1; i < rows.size(); ++i)
    append(measurements,
           at_place(line_of(file, rows[i].line), [&] { return read_row(rows[i], columns, file); }));
  return measurements;
}

}  // namespace npusim
