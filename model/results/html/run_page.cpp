#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"
#include "results/html/run_charts.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

/// The card for one row of a table of sensitivity.
Page::Card card_of(const Result& result, const Table& changes, size_t row) {
  std::vector<std::string> costs;
  for (const auto& [column, name] :
       {std::pair("area_change", "area"), std::pair("full_power_change", "power with DRAM")}) {
    const std::optional<double> change = number_in(changes.at(row, column));
    if (!change) continue;
    // A small price must not read as none.
    const int decimals = *change != 0 && std::abs(*change) < 0.001 ? 2 : 1;
    costs.push_back(fmt::format("{:+.{}f}% {}", 100 * *change, decimals, name));
  }
  const char* const gain = result.scenario            ? "capacity"
                           : !result.headline.empty() ? "requests a second"
                                                      : "speed";
  return {fmt::format("{} {}", to_text(changes.at(row, "fps_change"), Style::signed_percent), gain),
          fmt::format("{} to {}", changes.text(row, "resource"), changes.text(row, "value")),
          join(costs, ", ")};
}

/// `changes` has the fastest first, which is the order where the machine has no area and power.
void add_best_changes(Page& page, const Result& result, Table changes) {
  const bool has_prices = !result.millijoules.empty();
  if (has_prices) changes.sort_falling_by("gain_for_cost");
  constexpr size_t most_cards = 3;
  constexpr double least_gain = 0.005;
  std::vector<Page::Card> cards;
  std::vector<std::string> runners_up;
  for (size_t row = 0; row < changes.rows.size(); ++row) {
    if (!(changes.number(row, "fps_change") >= least_gain)) continue;
    const Page::Card card = card_of(result, changes, row);
    if (cards.size() < most_cards) {
      cards.push_back(card);
    } else {
      runners_up.push_back(fmt::format("{} ({})", card.title, card.headline));
    }
  }
  page.add_heading("The changes that would buy most");
  if (cards.empty()) return page.add_text("Doubling any one resource gains less than 0.5%.");
  page.add_cards(cards);
  page.add_text(
      (runners_up.empty() ? "" : "Then: " + join(runners_up, "; ") + ". ") +
      (has_prices ? "The order is by the gain for the area and the power that it costs. " : "") +
      "Each is a run of its own with one resource changed, so the gains do not add up.");
}

void add_charts(Page& page, const std::vector<Chart>& charts) {
  for (const Chart& chart : charts) page.add_chart(chart);
}

Table config_table(const Result& result) {
  Table table{"config", {{"key", "Key"}, {"value", "Value"}, {"origin", "Origin"}}};
  for (const ConfigEntry& entry : result.config)
    table.add_row({{"key", entry.key}, {"value", entry.text}, {"origin", entry.origin}});
  return table;
}

std::string title_of(std::string key) {
  std::replace(key.begin(), key.end(), '_', ' ');
  key[0] = static_cast<char>(std::toupper(key[0]));
  return key;
}

std::vector<Figure> headline_of(const Result& result) {
  if (result.scenario)
    return {{{"", "Worst latency, ms", Style::number}, result.scenario->worst_latency_ms},
            {{"", "FPS at full load", Style::number}, result.fps}};
  std::vector<Figure> figures{
      {{"", result.workload.independent ? "Sum of latencies, ms" : "Latency, ms", Style::number},
       1e3 * result.latency_seconds()},
      {{"", "FPS", result.workload.independent ? Style::hidden : Style::number}, result.fps},
      {{"", "MAC utilization", Style::percent}, result.mac_utilization()},
      {{"", "External traffic", Style::bytes}, (result.ext_read + result.ext_write).count()}};
  if (!result.headline.empty()) {
    figures.erase(figures.begin(), figures.begin() + 2);
    figures.insert(figures.begin(), result.headline.begin(), result.headline.end());
  }
  return figures;
}

/// In text, an indented title qualifies the one above it. Side by side, each must stand alone.
std::vector<Figure> with_whole_titles(std::vector<Figure> figures) {
  std::string above;
  for (Figure& figure : figures) {
    std::string& title = figure.field.title;
    if (starts_with(title, " ")) {
      title = fmt::format("{}, {}", above, trim(title));
    } else if (!title.empty()) {
      above = title;
    }
  }
  return figures;
}

void add_workload(Page& page, const Result& result) {
  const bool is_a_request = !result.headline.empty();
  if (is_a_request) add_charts(page, language_model_charts(result));
  page.add_chart(breakdown_chart(result));
  if (const auto walk = walk_chart(result)) page.add_chart(*walk);
  add_charts(page, operator_charts(result));
  // A request's blocks stand for many steps each, so their order is not that of time.
  if (!is_a_request) add_charts(page, charts_over_time(result));
  if (!result.millijoules.empty()) page.add_chart(power_chart(result));
  if (result.workload.macs > result.host_macs) add_charts(page, roofline_charts(result));
  page.add_table("Layers", result.layers);
}

}  // namespace

std::string to_html(const Result& result, const Table& changes) {
  const std::string scope = result.scope.empty() ? "" : ", " + result.scope;
  Page page(fmt::format("{} on {}{}", result.workload.name, result.machine.name, scope));
  const std::string work =
      result.scenario ? result.scenario->description
                      : fmt::format("{} MACs, batch {}, {}", with_commas(result.workload.macs),
                                    result.workload.batch, result.workload.number_formats());
  page.add_text(fmt::format("{}. Chip: {}.", work, result.machine.description));
  if (!result.machine.accuracy.empty()) page.add_text("Accuracy: " + result.machine.accuracy + '.');
  const auto infeasible =
      std::find_if(result.warnings.begin(), result.warnings.end(),
                   [](const Diagnostic& one) { return one.kind == kInfeasible; });
  if (infeasible != result.warnings.end()) {
    page.add_cards({{"This chip cannot be built", infeasible->message, infeasible->advice}});
  } else if (!changes.rows.empty()) {
    add_best_changes(page, result, changes);
  }
  std::vector<Figure> figures = headline_of(result);
  append(figures, result.interval_figures());
  append(figures, result.figures);
  page.add_figures(with_whole_titles(figures));
  if (result.scenario) {
    page.add_table("Streams", result.layers);
    add_charts(page, scenario_charts(result));
  } else {
    add_workload(page, result);
  }
  for (const Table& table : result.tables) page.add_table(title_of(table.key), table);
  if (!changes.rows.empty() && result.table(changes.key) == nullptr)
    page.add_table(title_of(changes.key), changes);
  page.add_table("Operators", result.operators);
  page.add_table("Config", config_table(result));
  page.add_diagnostics(result.diagnostics());
  for (const std::string& note : result.notes) page.add_text(note);
  return page.html();
}

}  // namespace npusim
