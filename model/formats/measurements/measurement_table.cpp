#include "formats/measurements/measurement_table.hpp"

#include <map>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"
#include "formats/named_files.hpp"
#include "io/csv.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

constexpr std::string_view kVersionLine = "# gpnpu-measurements ";
constexpr int64_t kMostMeasurements = 10'000;
constexpr double kLargestFigure = 1e18;

/// The column `family` groups networks for a fit, so the option of that name has another heading.
std::string column_of(const WorkloadOption& option) {
  return option.key == "family" ? "model_family" : option.key;
}

/// The columns that describe a run.
const std::vector<std::string>& table_columns() {
  static const std::vector<std::string> columns = [] {
    std::vector<std::string> all{"workload", "config", "set"};
    append(all, mapped(workload_options(), column_of));
    append(all,
           {"operator", "region", "one_of", "noise", "label", "kind", "family", "source", "note"});
    return all;
  }();
  return columns;
}

const std::vector<std::string>& figure_columns() {
  static const std::vector<std::string> columns{"fps", "latency_ms", "cycles", "mac_utilization",
                                                "ii",  "contexts",   "regions"};
  return columns;
}

/// Whether a heading is one that pandas gives to a saved index column.
bool is_index(std::string_view title) {
  const std::string word = letters_and_digits(title);
  return title == "#" || word == "index" || word == "level0" || starts_with(word, "unnamed");
}

bool is_for_people(const std::string& column) { return column == "note" || column == "source"; }

bool is_a_share(const std::string& column) { return column == "mac_utilization"; }

std::string column_named(std::string_view title) {
  if (letters_and_digits(title) == "model") return "workload";
  if (letters_and_digits(title) == "operators") return "operator";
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

/// pandas saves a column of whole numbers that has an empty cell as 1.0, 8.0 and so on.
std::string without_zero_fraction(const std::string& cell) {
  const bool has_one = any_of(split(".0 ,0 .00 ,00", ' '),
                              [&](std::string_view zeros) { return ends_with(cell, zeros); });
  return has_one ? cell.substr(0, cell.find_last_of(".,")) : cell;
}

std::vector<std::string> values_in_cell(const WorkloadOption& option, const std::string& cell,
                                        const std::string& file) {
  if (option.is_a_number()) return {without_zero_fraction(cell)};
  if (option.kind == WorkloadOption::Kind::words) return words_of(cell);
  if (option.kind != WorkloadOption::Kind::kernel_files) return {cell};
  const auto path_of = [&](const std::string& name) {
    return file_meant_in(file, name, {kKernels});
  };
  // One file's name may hold spaces.
  return mapped(is_file(path_of(cell)) ? std::vector{cell} : words_of(cell), path_of);
}

void describe_run(Measurement& run, const std::string& column, const std::string& cell,
                  const std::string& file) {
  for (const WorkloadOption& option : workload_options()) {
    if (column != column_of(option)) continue;
    for (const std::string& value : values_in_cell(option, cell, file))
      run.options.set(option.key, value);
  }
  if (column == "workload") run.workload = file_meant_in(file, cell, {kWorkloads, kModels});
  if (column == "config") run.config = file_meant_in(file, cell, {kConfigs});
  if (column == "set") run.overrides = words_of(cell);
  if (column == "operator")
    run.operators = mapped(split(cell, ';'), [](auto name) { return std::string(trim(name)); });
  if (column == "region") run.region = cell;
  if (column == "one_of") run.one_of = cell;
  if (column == "noise") run.noise = at_place(column, [&] { return parse_noise(cell); });
  if (column == "label") run.label = cell;
  if (column == "kind") run.kind = cell;
  if (column == "family") run.family = cell;
}

struct Columns {
  std::vector<std::string> names;  ///< "" for one that has no heading.
  std::vector<std::string> titles;
};

Measurement with_figure(Measurement run, const Columns& columns, CsvRow row, size_t index) {
  const std::string& column = columns.names[index];
  const std::string typed(row.cell(index));
  const bool has_percent = is_a_share(column) && ends_with(typed, "%");
  if (has_percent) row.cells[index] = trim(typed.substr(0, typed.size() - 1));
  const std::string_view cell = row.cell(index);
  run.figure = column == "contexts" ? "allocation.contexts" : column;
  run.one_or_many = column == "contexts" && (lower(cell) == "one" || lower(cell) == "many");
  const std::optional<double> value =
      run.one_or_many ? (lower(cell) == "one" ? 1 : 2) : row.number(index);
  if (run.is_of_a_part() && column != "cycles" && !run.is_a_category())
    fail_at(column, "an operator or a region has only cycles and breakdown.CATEGORY");
  const bool may_be_zero = run.is_of_a_part() || run.is_a_category();
  if (!value || *value < 0 || (*value == 0 && !may_be_zero))
    fail_at(column, "expected a positive number, not {}", quote(typed));
  if (*value > kLargestFigure)
    fail_at(column, "{} is over the limit of {:g}", quote(typed), kLargestFigure);
  if (parse_grouped_real(cell).value_or(*value) != *value)
    fail_at(column, "{} may be {} or {}; write one of those", quote(cell), *value,
            *parse_grouped_real(cell));
  const bool in_percent =
      has_percent || (is_a_share(column) && has_part(columns.titles[index], "%"));
  run.value = in_percent ? *value / 100 : *value;
  if (is_a_share(column) && run.value > 1)
    fail_at(column, "{} would be {:g}%; write a share such as 0.081, or 8.1%", quote(typed),
            100 * run.value);
  return run;
}

/// Where semicolons separate the cells, the point in 5.000 may group thousands. That is likely in a
/// count, and in a table that has decimal commas, so there it is refused.
class PointCheck {
 public:
  void see(const CsvRow& row, const Columns& columns) {
    for (size_t i = 0; row.separator == ';' && i < row.cells.size(); ++i) {
      const std::string& column = columns.names[i];
      if (contains(table_columns(), column) || !row.number(i)) continue;
      const std::string& cell = row.cells[i];
      has_decimal_comma_ = has_decimal_comma_ || !parse_grouped_real(cell);
      std::string with_a_comma = cell;
      std::replace(with_a_comma.begin(), with_a_comma.end(), '.', ',');
      const std::optional<double> grouped = parse_grouped_real(with_a_comma);
      if (!grouped || grouped == row.number(i)) continue;
      const std::string doubt = fmt::format("{}: {} may be {} or {}; write it without the point",
                                            column, quote(cell), *row.number(i), *grouped);
      if (column == "cycles" || starts_with(column, "breakdown.") || ends_with(column, "_bytes"))
        fail("{}", doubt);
      if (!first_doubt_) first_doubt_ = {row.line, doubt};
    }
  }

  void finish(const std::string& file) const {
    if (has_decimal_comma_ && first_doubt_)
      fail_at(line_of(file, first_doubt_->first), "{}", first_doubt_->second);
  }

 private:
  bool has_decimal_comma_ = false;
  std::optional<std::pair<int64_t, std::string>> first_doubt_;  ///< Its line and its message.
};

Columns read_header(const CsvRow& row) {
  Columns columns{{}, row.cells};
  for (const std::string& title : row.cells) {
    const bool holds_the_index = title.empty() ? columns.names.empty() : is_index(title);
    const std::string name = holds_the_index ? "note" : (title.empty() ? "" : column_named(title));
    if (contains(columns.names, name) && !is_for_people(name) && !name.empty())
      fail("the column {} is there twice", quote(title));
    columns.names.push_back(name);
  }
  return columns;
}

std::vector<Measurement> read_row(const CsvRow& row, const Columns& all, const std::string& file) {
  const std::vector<std::string>& columns = all.names;
  if (row.cells.size() > columns.size())
    fail("{} cells under {} columns", row.cells.size(), columns.size());
  Measurement run;
  run.place = line_of(file, row.line);
  std::vector<size_t> figures;
  for (size_t i = 0; i < row.cells.size(); ++i) {
    if (row.cells[i].empty()) continue;
    if (columns[i].empty())
      fail("{} stands in column {}, which has no heading", quote(row.cells[i]), i + 1);
    const bool follows_a_figure = !figures.empty() && figures.back() + 1 == i;
    if (follows_a_figure && row.may_end_a_number(i) &&
        (row.cells[i][0] == '0' ||
         contains(split("note source label kind family", ' '), columns[i])))
      fail("'{},{}' may be one number; write it without the comma, or put a column between the two",
           row.cells[i - 1], row.cells[i]);
    if (!contains(table_columns(), columns[i])) figures.push_back(i);
    describe_run(run, columns[i], row.cells[i], file);
  }
  if (run.workload.empty()) fail("the row names no workload");
  if (figures.empty()) fail("the row has no measured figure, such as fps or latency_ms");
  parse_read_options(run.options);
  return mapped(figures, [&](size_t i) { return with_figure(run, all, row, i); });
}

bool names_the_workload(std::string_view title) {
  return letters_and_digits(title) == "workload" || letters_and_digits(title) == "model";
}

/// A list of operators holds semicolons, which may outnumber the separators. So the heading tells
/// them, or else this gives 0.
char separator_of(std::string_view text) {
  for (const std::string_view line : split(text.substr(0, kMiB), '\n')) {
    for (const char separator : {',', ';', '|', '\t'}) {
      const std::vector<std::string_view> titles = split(line, separator);
      if (titles.size() > 1 && !starts_with(line, "# ") && any_of(titles, names_the_workload))
        return separator;
    }
  }
  return 0;
}

void check_guesses_agree(const std::vector<Measurement>& measurements) {
  std::map<std::pair<std::string, std::string>, double> values;
  for (const Measurement& m : measurements) {
    if (m.one_of.empty()) continue;
    const double first = values.try_emplace({m.one_of, m.figure}, m.value).first->second;
    if (m.value != first)
      fail_at(m.place,
              "{} is {}, but an earlier row of one_of {} has {}; they stand for one figure",
              m.figure, m.value, quote(m.one_of), first);
  }
}

}  // namespace

double parse_noise(std::string_view cell) {
  const bool in_percent = ends_with(cell, "%");
  std::string number(trim(cell.substr(0, cell.size() - (in_percent ? 1 : 0))));
  std::replace(number.begin(), number.end(), ',', '.');
  const double noise = parse_real(number).value_or(0) / (in_percent ? 100 : 1);
  if (noise < 0.001 || noise >= 1)
    fail("expected a share from 0.1% to under 100%, as in 2% or 0.02, not {}", quote(cell));
  return noise;
}

std::vector<Measurement> parse_measurement_table(std::string_view text, const std::string& file) {
  if (starts_with(text, kVersionLine)) {
    const std::string_view rest = text.substr(kVersionLine.size());
    const std::string_view version = rest.substr(0, rest.find_first_of(" ,;\t\n"));
    if (parse_integer(version) != kMeasurementsVersion) {
      fail_at(line_of(file, 1), "this table is of version {}, and this release reads version {}",
              quote(version), kMeasurementsVersion);
    }
  }
  std::optional<Columns> columns;
  std::vector<Measurement> measurements;
  std::vector<Diagnostic> left_out;
  PointCheck points;
  int64_t rows = 0;
  const auto read = [&](const CsvRow& row) {
    const auto leave_out = [&](const char* what) {
      left_out.push_back(
          Diagnostic{"row-left-out",
                     fmt::format("this row is left out as {}, although it holds a number", what)}
              .at(line_of(file, row.line)));
    };
    if (++rows > kMostMeasurements + 1)
      fail("more rows than the limit of {}", with_commas(kMostMeasurements));
    if (!columns && !row.is_comment && any_of(row.cells, names_the_workload)) {
      columns = read_header(row);
    } else if (row.is_comment || !columns) {
      if (row.holds_a_number())
        leave_out(row.is_comment ? "a comment" : "a title above the column names");
    } else if (const size_t name =
                   std::find(columns->names.begin(), columns->names.end(), "workload") -
                   columns->names.begin();
               names_a_total(row.cell(name)) || names_a_total(row.cell(0))) {
      leave_out("a total");
    } else {
      append(measurements, read_row(row, *columns, file));
      points.see(row, *columns);
    }
  };
  for_each_csv_row(text, file, read, separator_of(text));
  points.finish(file);
  check_guesses_agree(measurements);
  if (measurements.empty())
    fail_at(file,
            "expected a row of column names, as in 'workload,batch,fps', and a row for each run; a "
            "post-ISS report must follow its workload");
  log_warnings(left_out);
  return measurements;
}

}  // namespace npusim
