#include "explore/diff.hpp"
#include "io/text.hpp"
#include "results/html/figure_names.hpp"
#include "results/html/page.hpp"

namespace npusim {
namespace {

std::vector<Page::Card> headline_changes(const Table& figures) {
  std::vector<Page::Card> cards;
  for (const std::string_view key :
       {"latency_ms", "fps", "llm.ttft_ms", "llm.tokens_per_s", "power.total_mw", "area.total_mm2",
        "area.with_ddr_interface_mm2"}) {
    for (size_t row = 0; row < figures.rows.size(); ++row) {
      if (figures.text(row, "figure") != key) continue;
      cards.push_back({page_text(figures.at(row, "change"), Style::signed_percent),
                       field_of_figure(key).title,
                       fmt::format("from {} to {}", to_text(figures.at(row, "a"), Style::number),
                                   to_text(figures.at(row, "b"), Style::number))});
    }
  }
  return cards;
}

/// With titles in place of keys, and each row in its own unit.
Table for_people(Table figures) {
  for (size_t row = 0; row < figures.rows.size(); ++row) {
    const Field field = field_of_figure(figures.text(row, "figure"));
    figures.at(row, "figure") = field.title;
    for (const char* side : {"a", "b"})
      figures.at(row, side) = to_text(figures.at(row, side), field.style);
  }
  return figures;
}

/// The breakdowns in milliseconds, not cycles, as the two clocks may differ.
Chart category_chart(const Diff& diff) {
  Chart chart{"Where the time went",
              {"ms"},
              {},
              {{"A", Chart::Series::Mark::bars}, {"B", Chart::Series::Mark::bars}}};
  for (size_t row = 0; row < diff.figures.rows.size(); ++row) {
    const std::string key = diff.figures.text(row, "figure");
    if (!starts_with(key, kCategoryPrefix)) continue;
    for (const size_t side : {0, 1})
      chart.series[side].points.push_back(
          {1e3 * diff.figures.number(row, side == 0 ? "a" : "b") / diff.clock_hz.at(side),
           real(count_of(chart.y.categories))});
    chart.y.categories.push_back(key.substr(kCategoryPrefix.size()));
  }
  return chart;
}

Chart change_chart(const Diff& diff) {
  constexpr int64_t most_shown = 16;
  Chart chart{
      "The " + diff.changes.key + " that changed most",
      {"Change from A to B, us"},
      {},
      {{"Faster in B", Chart::Series::Mark::stacks}, {"Slower in B", Chart::Series::Mark::stacks}}};
  for (int64_t row = 0; row < std::min(count_of(diff.changes.rows), most_shown); ++row) {
    const double change = diff.changes.number(row, "change_us");
    if (std::abs(change) <= diff.rounding_us) break;
    chart.series[0].points.push_back({std::min(change, 0.0), real(row)});
    chart.series[1].points.push_back({std::max(change, 0.0), real(row)});
    chart.y.categories.push_back(diff.changes.text(row, "name"));
  }
  return chart;
}

}  // namespace

std::string to_html(const Diff& diff) {
  Page page("From run A to run B");
  for (const Figure& line : diff.heading) {
    if (line.field.style != Style::hidden)
      page.add_text(line.field.title + ": " + to_text(line.value, Style::text));
  }
  page.add_heading("What changed");
  page.add_cards(headline_changes(diff.figures));
  if (diff.config.rows.empty()) page.add_text("No config key differs.");
  for (const std::string& note : diff.notes) page.add_text(note);
  page.add_table("Config", diff.config);
  for (const Chart& chart : {category_chart(diff), change_chart(diff)}) {
    if (!chart.y.categories.empty()) page.add_chart(chart);
  }
  page.add_table("Figures", for_people(diff.figures));
  page.add_table("All " + diff.changes.key, diff.changes);
  return page.html();
}

}  // namespace npusim
