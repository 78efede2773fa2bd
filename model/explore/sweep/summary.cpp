#include "explore/sweep/summary.hpp"

#include "core/errors.hpp"
#include "io/text.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

/// Longer tables are for the files.
constexpr size_t kMostRowsInText = 40;

std::vector<int64_t> all_designs(const Analysis& analysis) {
  return sequence<int64_t>(0, count_of(analysis.designs));
}

}  // namespace

std::string SweepSummary::name_of(int64_t design) const {
  const SweepRow row = journal.row(design * journal.workloads());
  std::vector<std::string> parts{row.config};
  for (size_t i = 0; i < row.values.size(); ++i)
    parts.push_back(analysis.keys[i] + "=" + row.values[i]);
  return join(parts, ", ");
}

Table SweepSummary::table_of(std::string key, const std::vector<int64_t>& designs) const {
  const std::pair<const char*, Field> figures[] = {
      {"fps", {"", "FPS", Style::number}},
      {"latency", {"", "ms", Style::number}},
      {"utilization", {"", "Util.", Style::percent}},
      {"contexts", {"", "Contexts", Style::count}},
      {"ii", {"", "II", Style::count}},
      {"power", {"", "mW", Style::number}},
      {"area", {"", "mm2", Style::number}},
      {"peak_macs_per_cycle", {"", "MAC units", Style::count}}};
  Table table{std::move(key), {{"config", "Config"}}, {}};
  for (const std::string& varied : analysis.keys)
    table.columns.push_back({"values." + varied, varied});
  std::vector<size_t> metrics;
  for (const auto& [name, field] : figures) {
    const size_t metric = metric_named(name);
    const bool stands_in =
        metric != metric_named("peak_macs_per_cycle") || metric == analysis.size_metric;
    if (!stands_in || all_of(designs, [&](int64_t design) {
          return std::isnan(analysis.designs[design].worst.at(metric));
        }))
      continue;
    metrics.push_back(metric);
    table.columns.push_back({std::string(kMetrics.at(metric).column), field.title, field.style});
  }
  table.columns.push_back(
      {"meets", "Meets",
       criteria.has_constraints() && table.key == "designs" ? Style::text : Style::hidden});
  for (const int64_t design : designs) {
    const SweepRow row = journal.row(design * journal.workloads());
    std::vector<Cell> cells{{"config", row.config}, {"meets", analysis.designs[design].meets}};
    for (size_t i = 0; i < row.values.size(); ++i)
      cells.push_back({"values." + analysis.keys[i], row.values[i]});
    for (const size_t metric : metrics)
      cells.push_back({std::string(kMetrics.at(metric).column),
                       value_or_none(analysis.designs[design].worst.at(metric))});
    table.add_row(std::move(cells));
  }
  return table;
}

Table SweepSummary::workloads_of_the_best() const {
  Table table{"best_by_workload",
              {{"workload", "The best design on"},
               {"fps", "FPS", Style::number},
               {"latency_ms", "ms", Style::number}},
              {}};
  for (int64_t i = 0; i < journal.workloads() && !analysis.ranking.empty(); ++i) {
    const SweepRow row = journal.row(analysis.ranking[0] * journal.workloads() + i);
    table.add_row({{"workload", row.workload},
                   {"fps", row.metrics.at(metric_named("fps"))},
                   {"latency_ms", row.metrics.at(metric_named("latency"))}});
  }
  return table;
}

std::vector<std::string> SweepSummary::all_notes() const {
  std::vector<std::string> all;
  if (analysis.workloads.size() > 1)
    all.push_back("Each figure is the worst over " + join(analysis.workloads, ", ") + ".");
  if (analysis.failed > 0) {
    all.push_back(fmt::format("{} of {} points did not run; their rows say why. The first: {}.",
                              with_commas(analysis.failed), with_commas(journal.points()),
                              analysis.first_failure));
  }
  if (analysis.chip_only)
    all.emplace_back("Some figures are chip only: part of the workload is left to the host.");
  if (analysis.warned > 0)
    all.push_back(fmt::format("{} of {} points have a warning in their row. The first: {}.",
                              with_commas(analysis.warned), with_commas(journal.points()),
                              analysis.first_warning));
  if (analysis.has_power) {
    all.push_back(fmt::format("Area is a rough estimate. Power leaves out DRAM, and is at {}.",
                              analysis.power_rate ? fmt::format("{:g} FPS", *analysis.power_rate)
                              : contains(analysis.keys, "power.fps")
                                  ? "power.fps"
                                  : "each design's full speed; --fps N gives it at N"));
  }
  if (analysis.has_power && contains(analysis.keys, "clock"))
    all.emplace_back(
        "The voltage is held fixed as the clock varies, so fast clocks look cheaper than they "
        "are.");
  append(all, notes);
  return all;
}

std::string SweepSummary::verdict() const {
  const std::string demands =
      criteria.has_constraints() ? " with " + criteria.constraints_text() : " that runs";
  const std::string scope = analysis.workloads.size() > 1 ? " on every workload" : "";
  if (analysis.ranking.empty()) return fmt::format("There is no design{}{}.", demands, scope);
  const Metrics& best = analysis.designs[analysis.ranking[0]].worst;
  std::vector<std::string> figures;
  for (const auto& [name, unit] :
       {std::pair("fps", "FPS"), std::pair("power", "mW"), std::pair("area", "mm2")}) {
    if (const double value = best.at(metric_named(name)); !std::isnan(value))
      figures.push_back(fmt::format("{} {}", to_text(value, Style::number), unit));
  }
  if (analysis.power_rate && figures.size() > 1)
    figures[1] += fmt::format(" at {:g} FPS", *analysis.power_rate);
  return fmt::format("Best ({}{}): {}: {}", criteria.goal_text(),
                     criteria.has_constraints() ? demands + scope
                     : scope.empty()            ? ""
                                                : " on its worst workload",
                     name_of(analysis.ranking[0]), join(figures, ", "));
}

std::string to_text(const SweepSummary& summary) {
  const Analysis& analysis = summary.analysis;
  std::vector<std::string> blocks;
  if (analysis.designs.size() <= kMostRowsInText)
    blocks.push_back(to_text(summary.table_of("designs", all_designs(analysis))));
  if (!analysis.front.empty() && analysis.designs.size() > 1) {
    const int64_t size = count_of(analysis.front);
    const int64_t shown = std::min<int64_t>(size, kMostRowsInText);
    const auto spread = mapped(sequence<int64_t>(0, shown), [&](int64_t i) {
      return analysis.front[scaled(size - 1, i, std::max<int64_t>(shown - 1, 1))];
    });
    blocks.push_back(fmt::format("Pareto front of {}{}\n{}",
                                 analysis.size_metric == metric_named("area")
                                     ? "speed, power and area"
                                     : "speed and MAC units",
                                 shown < size ? fmt::format(", {} of {} designs", shown, size) : "",
                                 to_text(summary.table_of("pareto", spread))));
  }
  if (const Table best = summary.workloads_of_the_best(); best.rows.size() > 1)
    blocks.push_back(to_text(best));
  for (const Table& table : summary.tables) blocks.push_back(to_text(table));
  if (!summary.all_notes().empty()) blocks.emplace_back();
  for (const std::string& note : summary.all_notes()) blocks.back() += labelled("-", note, 2);
  blocks.push_back(printable(summary.verdict()) + '\n');
  return join(blocks, "\n");
}

std::string to_json(const SweepSummary& summary) {
  const Analysis& analysis = summary.analysis;
  std::vector<Table> tables{
      summary.table_of("best", {analysis.ranking.begin(),
                                analysis.ranking.begin() + (analysis.ranking.empty() ? 0 : 1)}),
      summary.table_of("pareto", analysis.front), summary.workloads_of_the_best()};
  append(tables, summary.tables);
  return to_json({datum("schema", kResultSchema), datum("version", std::string(version())),
                  datum("points", summary.journal.points()), datum("failed", analysis.failed),
                  datum("workloads", analysis.workloads), datum("verdict", summary.verdict()),
                  datum("notes", summary.all_notes())},
                 tables);
}

}  // namespace npusim
