#include "explore/sweep/summary.hpp"

#include "core/errors.hpp"
#include "io/text.hpp"
#include "results/writers.hpp"
#include "technology/known_error.hpp"

namespace npusim {
namespace {

/// A longer table is left out of the text, or thinned out.
constexpr size_t kMostRowsInText = 40;

std::vector<int64_t> all_designs(const Analysis& analysis) {
  return sequence<int64_t>(0, count_of(analysis.designs));
}

/// Places are left aside, as a row names a workload where standard error names its file.
bool has_the_like(const std::vector<Diagnostic>& all, const Diagnostic& one) {
  return any_of(all, [&](const Diagnostic& other) {
    return other.kind == one.kind && other.message == one.message;
  });
}

std::optional<Diagnostic> warning_on_power(const SweepSummary& summary) {
  const std::optional<Criteria> other = summary.analysis.criteria.with_other_power();
  const std::optional<int64_t> rival = summary.analysis.winner_by_other_power;
  if (!rival || !other) return std::nullopt;
  return Diagnostic{
      "power-without-dram",
      fmt::format("power leaves out DRAM and total_power includes it, and they pick "
                  "different winners: the {} is at {}, with {}",
                  other->goal_text(), summary.name_of(*rival), summary.figures_of(*rival))}
      .as_warning();
}

std::string coverage_of(const Journal& journal) {
  return fmt::format("{} of {} designs", with_commas(journal.designs()),
                     with_commas(journal.designs_of_the_grid()));
}

/// A note for each reason, which names the first few designs.
std::vector<std::string> notes_on_not_compared(const SweepSummary& summary) {
  constexpr int64_t most_named = 6;
  std::map<std::string, std::vector<int64_t>> by_reason;
  for (const int64_t design : summary.analysis.not_compared)
    by_reason[summary.analysis.designs[design].why_not_compared].push_back(design);
  std::vector<std::string> notes;
  for (const auto& [reason, designs] : by_reason) {
    std::vector<std::string> names;
    for (int64_t i = 0; i < std::min(count_of(designs), most_named); ++i)
      names.push_back(summary.name_of(designs[i]));
    if (const int64_t more = count_of(designs) - most_named; more > 0)
      names.push_back(fmt::format("and {} more", with_commas(more)));
    notes.push_back(fmt::format("Not compared: {}. The reason: {}.", join(names, "; "), reason));
  }
  return notes;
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
      {"tokens_per_s", {"", "Tokens/s", Style::number}},
      {"ttft", {"", "First token, ms", Style::number}},
      {"real_time_factor", {"", "Real-time factor", Style::number}},
      {"fps", {"", "FPS", Style::number}},
      {"latency", {"", "ms", Style::number}},
      {"load", {"", "Load", Style::percent}},
      {"missed", {"", "Missed", Style::count}},
      {"utilization", {"", "Util.", Style::percent}},
      {"occupancy", {"", "Occupancy", Style::percent}},
      {"contexts", {"", "Contexts", Style::count}},
      {"ii", {"", "II", Style::count}},
      {"power", {"", "mW", Style::number}},
      {"total_power", {"", "mW with DRAM", Style::number}},
      {"peak_power", {"", "Peak", Style::number}},
      {"area", {"", "mm2", Style::number}},
      {"total_area", {"", "with PHY", Style::number}},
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
  table.columns.push_back({"meets", "Meets",
                           analysis.criteria.has_constraints() && table.key == "designs"
                               ? Style::text
                               : Style::hidden});
  const bool explains = table.key == "designs" && (analysis.failed + analysis.infeasible > 0 ||
                                                   !analysis.not_compared.empty());
  if (explains) table.columns.push_back({"status", "Status"});
  const bool gives_reasons = table.key == "not_compared";
  if (gives_reasons) table.columns.push_back({"reason", "Reason"});
  for (const int64_t design : designs) {
    const SweepRow row = journal.row(design * journal.workloads());
    std::vector<Cell> cells{{"config", row.config}, {"meets", analysis.designs[design].meets}};
    for (size_t i = 0; i < row.values.size(); ++i)
      cells.push_back({"values." + analysis.keys[i], row.values[i]});
    for (const size_t metric : metrics)
      cells.push_back({std::string(kMetrics.at(metric).column),
                       value_or_none(analysis.designs[design].worst.at(metric))});
    std::string status = row.status;
    for (int64_t i = 1; explains && status == "ok" && i < journal.workloads(); ++i)
      status = journal.row(design * journal.workloads() + i).status;
    if (analysis.designs[design].is_infeasible) status = kInfeasible;
    const std::string& reason = analysis.designs[design].why_not_compared;
    if (explains) cells.push_back({"status", reason.empty() ? status : "not compared"});
    if (gives_reasons) cells.push_back({"reason", reason});
    table.add_row(std::move(cells));
  }
  return table;
}

Table SweepSummary::points() const {
  const SweepLayout& layout = journal.layout();
  std::vector<std::string> keys = layout.keys;
  append(keys, {"config", "workload", "status", "bound", "scope", "warning"});
  for (const Metric& metric : kMetrics) keys.emplace_back(metric.column);
  append(keys, layout.extras);
  keys.emplace_back("diagnostics");
  Table table{"points", mapped(keys, [](const std::string& key) { return Field{key, key}; })};
  journal.for_each_row([&](const SweepRow& row) {
    std::vector<Value>& cells = table.rows.emplace_back(row.values.begin(), row.values.end());
    append(cells, {row.config, row.workload, row.status, row.bound, row.scope, row.warning});
    append(cells, mapped(row.metrics, value_or_none));
    append(cells, mapped(row.extras, value_or_none));
    cells.emplace_back(row.diagnostics);
  });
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

std::string SweepSummary::figures_of(int64_t design) const {
  const Design& own = analysis.designs[design];
  const auto with_unit = [&](std::string_view name, std::string_view before,
                             std::string_view after) {
    const double value = own.worst.at(metric_named(name));
    return std::isnan(value) ? ""
                             : fmt::format("{}{}{}", before, to_text(value, Style::number), after);
  };
  const bool at_the_rate =
      analysis.power_rate && own.worst.at(metric_named("fps")) >= *analysis.power_rate;
  const double load = own.worst.at(metric_named("load"));
  const std::string of_a_model =
      with_unit("tokens_per_s", "", " tokens/s, ") + with_unit("ttft", "first token in ", " ms");
  const std::string speed = !of_a_model.empty() && std::isnan(load) ? of_a_model
                            : std::isnan(load)
                                ? with_unit("fps", "", " FPS")
                                : fmt::format("load {}, {} missed{}", to_text(load, Style::percent),
                                              own.worst.at(metric_named("missed")),
                                              with_unit("latency", ", worst latency ", " ms"));
  return speed +
         with_unit("power", ", ",
                   at_the_rate ? fmt::format(" mW at {:g} FPS", *analysis.power_rate) : " mW") +
         with_unit("total_power", " (", " mW with DRAM") +
         with_unit("peak_power", ", ", " at the peak") +
         (std::isnan(own.worst.at(metric_named("total_power"))) ? "" : ")") +
         with_unit("area", ", ", " mm2") + with_unit("total_area", " (", " with DDR's PHY)");
}

std::vector<Diagnostic> SweepSummary::untold() const {
  std::vector<Diagnostic> all;
  if (const auto warning = warning_on_power(*this)) all.push_back(*warning);
  // The rows' warnings are counted in a note, as each point may have its own.
  for (const Diagnostic& diagnostic : analysis.diagnostics) {
    if (!diagnostic.is_warning && !has_the_like(told, diagnostic)) all.push_back(diagnostic);
  }
  return all;
}

std::vector<Diagnostic> SweepSummary::diagnostics() const {
  std::vector<Diagnostic> all;
  if (const auto warning = warning_on_power(*this)) all.push_back(*warning);
  for (const Diagnostic& diagnostic : told) {
    if (!has_the_like(analysis.diagnostics, diagnostic)) all.push_back(diagnostic);
  }
  append(all, analysis.diagnostics);
  return all;
}

std::vector<std::string> SweepSummary::all_notes() const {
  std::vector<std::string> all;
  if (journal.is_a_search())
    all.push_back(fmt::format(
        "This is a search, which simulated {}. The best and the Pareto front are of those alone, "
        "and the grid may hold better ones.",
        coverage_of(journal)));
  if (analysis.workloads.size() > 1)
    all.push_back(
        fmt::format("Each figure is the worst over {}. Each of them has the chip to itself{}.",
                    join(analysis.workloads, ", "),
                    analysis.has_power && analysis.has_plain_workloads
                        ? "; to run them together, write a scenario"
                        : ""));
  if (analysis.has_scenarios)
    all.emplace_back(
        "For a scenario, FPS is the most that the chip could take of its frames, and ms is the "
        "worst latency of any job.");
  if (any_of(analysis.designs,
             [](const Design& d) { return !std::isnan(d.worst.at(metric_named("ttft"))); }))
    all.emplace_back(
        "For a language model on its own, FPS is requests a second, and ms is a whole request. No "
        "tokens a second were validated.");
  if (analysis.failed > 0) {
    all.push_back(fmt::format("{} of {} points did not run; their rows say why. The first: {}.",
                              with_commas(analysis.failed), with_commas(journal.points()),
                              analysis.first_failure));
  }
  if (analysis.infeasible > 0)
    all.push_back(
        fmt::format("{} of {} points are infeasible, and are never picked. The first: {}.",
                    with_commas(analysis.infeasible), with_commas(journal.points()),
                    analysis.first_infeasible));
  append(all, notes_on_not_compared(*this));
  if (!analysis.has_area() && any_of(analysis.ranking, [&](int64_t design) {
        return !std::isnan(analysis.designs[design].worst.at(metric_named("area")));
      }))
    all.emplace_back("Not every design has an area, so MAC units stand for the size of all.");
  if (analysis.too_slow > 0)
    all.push_back(
        fmt::format("{} of {} points miss the frame rate, so their power is at full speed.",
                    with_commas(analysis.too_slow), with_commas(journal.points())));
  if (!analysis.occupancy_note.empty()) all.push_back(analysis.occupancy_note);

  if (analysis.chip_only)
    all.emplace_back("Some figures are chip only: part of the workload is left to the host.");
  if (analysis.warned > 0)
    all.push_back(fmt::format("{} of {} points have a warning in their row. The first: {}.",
                              with_commas(analysis.warned), with_commas(journal.points()),
                              analysis.first_warning));
  if (analysis.has_power) {
    all.push_back(fmt::format(
        "{}. Power is at {}.",
        analysis.has_area() && power_metric_of(analysis) == metric_named("total_power")
            ? "The Pareto front weighs total_power, which includes DRAM, while power is the chip's "
              "alone"
            : "The figure power leaves out DRAM, which total_power adds",
        analysis.power_rate                    ? fmt::format("{:g} FPS", *analysis.power_rate)
        : contains(analysis.keys, "power.fps") ? "power.fps"
        : !analysis.has_plain_workloads        ? "the scenario's rates, with idle time"
                                        : "each design's full speed; --fps N gives it at N"));
  }
  if (analysis.has_power)
    all.push_back(fmt::format(
        "The known error of area is {}, and that of power {}. Trends are surer than levels.",
        kAreaError.text(), kEnergyError.text()));
  if (any_of(analysis.designs,
             [](const Design& d) { return d.worst.at(metric_named("slowed")) == 1; }))
    all.emplace_back(
        "Where a slower clock reaches the frame rate for less, the power is at that clock, and the "
        "times are still at the full one.");
  if (!analysis.ranking.empty()) {
    const SweepRow best = journal.row(analysis.ranking[0] * journal.workloads());
    const std::string warnings = join(texts_of(warnings_among(best.all_diagnostics())), "; ");
    if (!warnings.empty()) all.push_back(fmt::format("Beware of the best design: {}.", warnings));
  }
  append(all, notes);
  return all;
}

std::string SweepSummary::verdict() const {
  const std::string demands = analysis.criteria.has_constraints()
                                  ? " with " + analysis.criteria.constraints_text()
                              : analysis.too_slow > 0   ? " that reaches power.fps"
                              : analysis.infeasible > 0 ? " that can be built"
                                                        : " that runs";
  const std::string scope = analysis.workloads.size() > 1 ? " on every workload" : "";
  const std::string left_out =
      analysis.not_compared.empty()
          ? ""
          : fmt::format("; {} of {} not compared", with_commas(count_of(analysis.not_compared)),
                        counted(count_of(analysis.designs), "design"));
  const std::string among = journal.is_a_search() ? " in " + coverage_of(journal) : "";
  if (analysis.ranking.empty()) {
    const std::optional<int64_t> miss = analysis.nearest_miss;
    if (!miss && !left_out.empty())
      return fmt::format("No design can be picked{}{}.", among, left_out);
    return fmt::format(
        "{} no design{}{}{}{}.{}", among.empty() ? "There is" : "The search found", demands, scope,
        among, left_out,
        miss ? fmt::format(" The nearest miss is {}: {}", name_of(*miss), figures_of(*miss)) : "");
  }
  return fmt::format("Best{} ({}{}{}): {}: {}", among.empty() ? "" : " found" + among,
                     analysis.criteria.goal_text(),
                     analysis.criteria.has_constraints() ? demands + scope
                     : scope.empty()                     ? ""
                                                         : " on its worst workload",
                     left_out, name_of(analysis.ranking[0]), figures_of(analysis.ranking[0]));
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
    blocks.push_back(
        fmt::format("Pareto front of {}{}{}\n{}",
                    analysis.has_area() ? "speed, power and area" : "speed and MAC units",
                    summary.journal.is_a_search() ? " among the simulated designs" : "",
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
  if (analysis.nearest_miss)
    tables.push_back(summary.table_of("nearest_miss", {*analysis.nearest_miss}));
  const std::vector<Diagnostic> diagnostics = summary.diagnostics();
  append(tables,
         {summary.table_of("not_compared", analysis.not_compared), diagnostic_table(diagnostics)});
  append(tables, summary.tables);
  return to_json({datum("schema", kResultSchema), datum("version", std::string(version())),
                  datum("points", summary.journal.points()),
                  datum("designs", summary.journal.designs_of_the_grid()),
                  datum("simulated", summary.journal.designs()),
                  datum("failed", analysis.failed + analysis.too_slow + analysis.infeasible),
                  datum("workloads", analysis.workloads), datum("verdict", summary.verdict()),
                  datum("notes", summary.all_notes()),
                  datum("warnings", texts_of(warnings_among(diagnostics)))},
                 tables);
}

}  // namespace npusim
