#include <set>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"
#include "results/html/figure_names.hpp"
#include "results/html/run_charts.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

/// As in "array.cols from 32 to 64". A `resource` may be several keys, joined by "+".
std::string change_in_words(const Result& result, const std::string& resource,
                            const std::string& value) {
  const std::vector<std::string_view> keys = split(resource, '+');
  std::string words(keys[0]);
  for (const ConfigEntry& entry : result.config) {
    if (entry.key != keys[0]) continue;
    const std::vector<std::string_view> old = split(entry.text, ' ');
    const bool has_same_unit = old.size() == 2 && old[1] == split(value, ' ').back();
    words += fmt::format(" from {}", has_same_unit ? old[0] : std::string_view(entry.text));
  }
  words += " to " + value;
  if (keys.size() == 1) return words;
  return fmt::format("{}, with {}", words, fmt::join(keys.begin() + 1, keys.end(), ", "));
}

/// The card for one row of a table of sensitivity.
Page::Card card_of(const Result& result, const Table& changes, size_t row) {
  std::vector<std::string> costs;
  for (const auto& [column, name] : {std::pair("area_change", "area with PHY"),
                                     std::pair("full_power_change", "power with DRAM")}) {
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
          change_in_words(result, changes.text(row, "resource"), changes.text(row, "value")),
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
  page.add_heading(std::string("The changes that would buy most") +
                   (has_prices ? " for their cost in area and power" : ""));
  if (cards.empty()) return page.add_text("Doubling any one resource gains less than 0.5%.");
  page.add_cards(cards);
  page.add_text((runners_up.empty() ? "" : "Then: " + join(runners_up, "; ") + ". ") +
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

/// Shows the first warning of each kind, and gives the diagnostics that are left. A warning for
/// each layer would hide the charts.
std::vector<Diagnostic> add_first_warnings(Page& page, const std::vector<Diagnostic>& all) {
  std::set<std::string> kinds{kInfeasible};  // That one has a card.
  std::vector<Diagnostic> left;
  for (const Diagnostic& one : all) {
    if (!one.is_warning || !kinds.insert(one.kind).second) {
      left.push_back(one);
      continue;
    }
    const auto alike = std::count_if(
        all.begin(), all.end(), [&](const Diagnostic& other) { return other.kind == one.kind; });
    page.add_warning(
        one.text() +
        (alike > 1 ? fmt::format(". The page ends with {} more of this kind", alike - 1) : ""));
  }
  return left;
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
  const std::vector<Diagnostic> for_the_end = add_first_warnings(page, result.diagnostics());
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
  page.add_diagnostics(for_the_end);
  for (const std::string& note : result.notes) page.add_text(note);
  return page.html();
}

}  // namespace npusim
