#include "studies/sweep/rows.hpp"

#include "base/csv.hpp"
#include "base/errors.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "studies/sweep/plan.hpp"

namespace npusim {
namespace {

std::vector<std::string> fixed_columns() {
  std::vector<std::string> columns{"workload", "status"};
  for (const Metric& metric : kMetrics) columns.emplace_back(metric.column);
  append(columns, {"bound", "scope", "config", "point", "sweep"});
  return columns;
}

std::vector<std::string> cells_of(std::string_view line) {
  std::vector<CsvRow> rows = parse_csv(line, "the line", ',');
  if (rows.size() != 1) fail("expected a row of a sweep's CSV");
  return std::move(rows[0].cells);
}

}  // namespace

size_t metric_named(std::string_view name) {
  const std::string wanted = lower(trim(name));
  for (size_t i = 0; i < kMetrics.size(); ++i) {
    const Metric& metric = kMetrics.at(i);
    if (!wanted.empty() &&
        (wanted == metric.column || wanted == metric.key || wanted == metric.short_name))
      return i;
  }
  fail("unknown figure {}; use one of {}", quote(name),
       fmt::join(mapped(kMetrics, [](const Metric& metric) { return metric.column; }), ", "));
}

Metrics SweepRow::no_metrics() {
  Metrics none;
  none.fill(std::nan(""));
  return none;
}

Metrics metrics_of(const Result& result) {
  Metrics metrics = SweepRow::no_metrics();
  for (const Figure& figure : result.all_figures()) {
    for (size_t i = 0; i < kMetrics.size(); ++i) {
      if (figure.field.key == kMetrics.at(i).key)
        metrics.at(i) = number_in(figure.value).value_or(metrics.at(i));
    }
  }
  return metrics;
}

std::string sweep_id(const std::string& fingerprint, int64_t points, int64_t workloads) {
  return fmt::format("v{}:{}:{}:{}", kSweepVersion, fingerprint, points, workloads);
}

std::pair<int64_t, int64_t> counts_in(const std::string& id) {
  const std::vector<std::string_view> parts = split(id, ':');
  const auto count = [&](size_t part) {
    return parts.size() == 4 ? parse_integer(parts[part]).value_or(0) : 0;
  };
  if (count(2) < 1 || count(2) > limits::kSweepPoints || count(3) < 1 || count(2) % count(3) != 0 ||
      parts[0] != fmt::format("v{}", kSweepVersion))
    fail("{} is not the mark of a sweep of version {}", quote(id), kSweepVersion);
  return {count(2), count(3)};
}

std::string sweep_header(const std::vector<std::string>& keys) {
  std::vector<std::string> columns = keys;
  append(columns, fixed_columns());
  return join(columns, ",") + '\n';
}

std::string to_line(const SweepRow& row) {
  const auto text = [](const std::string& cell) { return csv_text(printable(cell)); };
  std::vector<std::string> cells = mapped(row.values, text);
  append(cells, {text(row.workload), text(row.status)});
  for (const double value : row.metrics)
    cells.push_back(std::isnan(value) ? "" : fmt::format("{}", value));
  append(cells, {row.bound, row.scope, text(row.config), std::to_string(row.point), row.sweep});
  return join(cells, ",") + '\n';
}

std::vector<std::string> keys_in_header(std::string_view line) {
  std::vector<std::string> columns = cells_of(line);
  const std::vector<std::string> fixed = fixed_columns();
  if (columns.size() < fixed.size() || !std::equal(fixed.rbegin(), fixed.rend(), columns.rbegin()))
    fail("these are not the columns of a sweep's CSV");
  columns.resize(columns.size() - fixed.size());
  return columns;
}

SweepRow parse_sweep_row(std::string_view line, size_t keys) {
  const std::vector<std::string> cells = cells_of(line);
  if (cells.size() != keys + fixed_columns().size())
    fail("the row has {} cells, and the header {}", cells.size(), keys + fixed_columns().size());
  auto cell = cells.begin() + static_cast<std::ptrdiff_t>(keys);
  SweepRow row{{cells.begin(), cell}, cell[0], cell[1]};
  cell += 2;
  for (double& value : row.metrics) {
    if (!cell->empty() && !parse_real(*cell)) fail("{} is not a number", quote(*cell));
    value = parse_real(*cell++).value_or(value);
  }
  row.bound = cell[0];
  row.scope = cell[1];
  row.config = cell[2];
  row.point = parse_integer(cell[3]).value_or(-1);
  row.sweep = cell[4];
  if (row.point < 0 || row.point >= counts_in(row.sweep).first)
    fail("{} is not one of the sweep's points", quote(cell[3]));
  return row;
}

}  // namespace npusim
