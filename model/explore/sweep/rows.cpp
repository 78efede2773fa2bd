#include "explore/sweep/rows.hpp"

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "explore/sweep/axis.hpp"
#include "io/csv.hpp"
#include "io/text.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

constexpr std::pair<Unit, std::string_view> kPlainSuffixes[] = {
    {Unit::capacity, "_bytes"}, {Unit::rate, "_bytes_per_second"},
    {Unit::frequency, "_hz"},   {Unit::time, "_seconds"},
    {Unit::cycles, "_cycles"},  {Unit::bytes_per_cycle, "_bytes_per_cycle"},
    {Unit::voltage, "_volts"},  {Unit::temperature, "_celsius"}};

/// All columns after the varied keys.
std::vector<std::string> columns_around(const std::vector<std::string>& extras) {
  std::vector<std::string> columns{"workload", "status"};
  const auto add_metrics = [&](size_t first, size_t end) {
    for (size_t i = first; i < end; ++i) columns.emplace_back(kMetrics.at(i).column);
  };
  add_metrics(0, kFirstMetrics);
  append(columns, {"bound", "scope", "warning", "config", "point", "sweep", "failure", "release"});
  add_metrics(kFirstMetrics, kSecondMetrics);
  append(columns, extras);
  columns.emplace_back("check");
  add_metrics(kSecondMetrics, kMetrics.size());
  columns.emplace_back("diagnostics");
  return columns;
}

std::vector<std::string> cells_of(const SweepRow& row) {
  const auto text = [](const std::string& cell) { return csv_text(trim(cell)); };
  const auto number = [](double value) {
    return std::isnan(value) ? "" : fmt::format("{}", value);
  };
  std::vector<std::string> cells = mapped(row.values, text);
  const auto add_metrics = [&](size_t first, size_t end) {
    for (size_t i = first; i < end; ++i) cells.push_back(number(row.metrics.at(i)));
  };
  append(cells, {text(row.workload), text(row.status)});
  add_metrics(0, kFirstMetrics);
  append(cells, {text(row.bound), text(row.scope), text(row.warning), text(row.config),
                 std::to_string(row.point), row.sweep, text(row.failure), text(row.release)});
  add_metrics(kFirstMetrics, kSecondMetrics);
  append(cells, mapped(row.extras, number));
  cells.push_back(text(row.check));
  add_metrics(kSecondMetrics, kMetrics.size());
  cells.push_back(text(row.diagnostics));
  return cells;
}

bool is_extra(const std::string& column, const std::vector<std::string>& columns) {
  return starts_with(column, kCategoryPrefix) || any_of(kPlainSuffixes, [&](const auto& entry) {
           return ends_with(column, entry.second) &&
                  contains(columns, column.substr(0, column.size() - entry.second.size()));
         });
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

std::string plain_number_column(const std::string& key, Unit unit) {
  for (const auto& [known, suffix] : kPlainSuffixes) {
    if (known == unit) return key + std::string(suffix);
  }
  return "";
}

bool is_plain_number_column(const std::string& column, const std::string& key) {
  return any_of(kPlainSuffixes,
                [&](const auto& entry) { return column == key + std::string(entry.second); });
}

Metrics SweepRow::no_metrics() {
  Metrics none;
  none.fill(std::nan(""));
  return none;
}

void SweepRow::set_diagnostics(const std::vector<Diagnostic>& all) {
  const auto labelled_text = [](const Diagnostic& one) {
    return (one.is_warning ? "" : "note: ") + one.text();
  };
  warning = join(mapped(all, labelled_text), "; ");
  diagnostics = all.empty() ? "" : to_json_line(all);
}

std::vector<Diagnostic> SweepRow::all_diagnostics() const {
  if (auto all = diagnostics.empty() ? std::nullopt : diagnostics_in(diagnostics)) return *all;
  if (warning.empty()) return {};
  return {Diagnostic{"stored-warning", warning}.as_warning()};
}

Metrics metrics_of(const Result& result) {
  Metrics metrics = SweepRow::no_metrics();
  for (const Figure& figure : result.all_figures()) {
    for (size_t i = 0; i < kMetrics.size(); ++i) {
      if (figure.field.key != kMetrics.at(i).key) continue;
      const bool* truth = std::get_if<bool>(&figure.value);
      metrics.at(i) =
          truth != nullptr ? (*truth ? 1 : 0) : number_in(figure.value).value_or(metrics.at(i));
    }
  }
  // Where a scenario's deadlines were proved and not simulated, a constraint must hold for the
  // bound.
  for (const Figure& figure : result.figures) {
    if (figure.field.key == "latency_bound_ms")
      metrics.at(metric_named("latency_ms")) = result.number(figure.field.key);
  }
  // At a set frame rate, a frame may have to wait for the chip to wake.
  if (!std::isnan(metrics.at(metric_named("slowed")))) {
    for (const char* name : {"latency_ms", "ttft_ms"})
      metrics.at(metric_named(name)) += result.number("power.waking_ms");
  }
  metrics.at(metric_named("timed_mac_share")) = result.timed_share();
  return metrics;
}

std::string sweep_id(const std::string& fingerprint, const SweepSize& size) {
  return fmt::format("v{}:{}:{}:{}{}", kSweepVersion, fingerprint, size.points, size.workloads,
                     size.is_a_search ? ":search" : "");
}

SweepSize size_in(const std::string& id) {
  const std::vector<std::string_view> parts = split(id, ':');
  const bool is_a_search = parts.size() == 5 && parts[4] == "search";
  const auto count = [&](size_t part) {
    return parts.size() == 4 || is_a_search ? parse_integer(parts[part]).value_or(0) : 0;
  };
  if (count(2) < 1 || count(2) > (is_a_search ? limits::kSearchedPoints : limits::kSweepPoints) ||
      count(3) < 1 || count(3) > limits::kSweepPoints || count(2) % count(3) != 0 ||
      parts[0] != fmt::format("v{}", kSweepVersion))
    fail("{} is not the mark of a sweep of version {}", quote(id), kSweepVersion);
  return {count(2), count(3), is_a_search};
}

std::string sweep_header(const SweepLayout& layout) {
  std::vector<std::string> columns = mapped(layout.keys, csv_text);
  append(columns, columns_around(mapped(layout.extras, csv_text)));
  return join(columns, ",") + '\n';
}

std::string to_line(const SweepRow& row) { return join(cells_of(row), ",") + '\n'; }

std::string check_of(SweepRow row) {
  constexpr size_t cells_after_check = kMetrics.size() - kSecondMetrics + 1;
  row.check.clear();
  std::vector<std::string> cells = cells_of(row);
  // Release 0.2.0 had no later columns, and its rows' checks must hold.
  for (size_t i = 0; i < cells_after_check && cells.back().empty(); ++i) cells.pop_back();
  // With a letter, so that no spreadsheet sees a number.
  return "c" + fingerprint(join(cells, ",") + '\n');
}

std::optional<SweepColumns> SweepColumns::of_header(std::string_view line) {
  if (count_of(line) > limits::kLineBytes) return std::nullopt;
  const std::vector<std::string> fixed = columns_around({});
  for (const char separator : {',', ';', '\t'}) {
    SweepColumns columns;
    columns.separator_ = separator;
    for (const std::string_view name : split(line, separator)) {
      std::string& kept = columns.names_.emplace_back(trim(name));
      kept.erase(std::remove(kept.begin(), kept.end(), '"'), kept.end());
      // A stream's name is the user's, and stays as it is.
      if (!VariedKey(kept).stream.empty()) continue;
      kept = lower(kept);
      std::replace(kept.begin(), kept.end(), ' ', '_');
    }
    for (const std::string& name : columns.names_) {
      if (name.empty() || contains(fixed, name)) continue;
      (is_extra(name, columns.names_) ? columns.layout_.extras : columns.layout_.keys)
          .push_back(name);
    }
    const auto is_there = [&](std::string_view name) { return contains(columns.names_, name); };
    if (all_of(split("workload status cycles fps config point sweep", ' '), is_there))
      return columns;
  }
  return std::nullopt;
}

std::optional<SweepRow> SweepColumns::parse(std::string_view line) const {
  const std::vector<CsvRow> parsed = parse_csv(line, "the row", separator_);
  if (parsed.empty()) return std::nullopt;
  if (parsed[0].cells.size() > names_.size())
    fail("the row has {} cells, and the header {}", parsed[0].cells.size(), names_.size());
  const auto column = [&](std::string_view name) {
    return std::find(names_.begin(), names_.end(), name) - names_.begin();
  };
  const auto cell = [&](std::string_view name) {
    return std::string(parsed[0].cell(column(name)));
  };
  const auto number = [&](std::string_view name) {
    const std::optional<double> value = parsed[0].number(column(name));
    if (!value && !cell(name).empty()) fail("{} is not a number", quote(cell(name)));
    return value.value_or(std::nan(""));
  };
  // A negative value stands behind the apostrophe that keeps it from being a formula.
  const auto value = [&](std::string_view name) {
    return cell(name).substr(starts_with(cell(name), "'-") ? 1 : 0);
  };
  SweepRow row{mapped(layout_.keys, value), cell("workload"), cell("status")};
  for (size_t i = 0; i < kMetrics.size(); ++i) row.metrics.at(i) = number(kMetrics.at(i).column);
  if (lower(row.status) == "ok") row.status = "ok";
  row.failure = cell("failure");
  row.extras = mapped(layout_.extras, number);
  if ((row.is_ok() || row.failure == kTooSlow || row.is_infeasible()) != row.has_figures())
    fail("the status is {}, but the row has {}", quote(row.status),
         row.has_figures() ? "figures" : "no cycles");
  row.bound = cell("bound");
  row.scope = cell("scope");
  row.warning = cell("warning");
  row.config = cell("config");
  row.sweep = cell("sweep");
  row.release = cell("release");
  row.check = cell("check");
  row.diagnostics = cell("diagnostics");
  const double point = number("point");
  if (point != std::floor(point) || point < 0 ||
      point >= real(std::min(size_in(row.sweep).points, limits::kSweepPoints)))
    fail("{} is not one of the sweep's points", quote(cell("point")));
  row.point = saturate(point);
  return row;
}

}  // namespace npusim
