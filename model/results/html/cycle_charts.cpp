// Charts of where a run's cycles went. A category has the same colour in all of them.
#include "core/containers.hpp"
#include "results/html/run_charts.hpp"

namespace npusim {
namespace {

/// Cycles in each category of the breakdown.
struct NamedCycles {
  std::string name;
  std::vector<double> cycles;

  double total() const { return std::accumulate(cycles.begin(), cycles.end(), 0.0); }
};

Chart stacked(std::string title, const Result& result, const std::vector<NamedCycles>& rows) {
  Chart chart{std::move(title), {"% of all cycles"}, {}};
  chart.y.categories = mapped(rows, [](const NamedCycles& row) { return row.name; });
  for (size_t category = 0; category < result.breakdown.size(); ++category) {
    Chart::Series series{result.breakdown[category].first, Chart::Series::Mark::stacks};
    for (int64_t row = 0; row < count_of(rows); ++row)
      series.points.push_back({100 * rows[row].cycles[category] / result.cycles.real(), real(row)});
    chart.series.push_back(std::move(series));
  }
  return chart;
}

std::vector<NamedCycles> costliest(std::vector<NamedCycles> rows) {
  constexpr size_t most_shown = 14;
  std::stable_sort(rows.begin(), rows.end(), [](const NamedCycles& a, const NamedCycles& b) {
    return a.total() > b.total();
  });
  while (!rows.empty() && (rows.size() > most_shown || rows.back().total() == 0)) rows.pop_back();
  return rows;
}

}  // namespace

Chart breakdown_chart(const Result& result) {
  std::vector<NamedCycles> rows;
  for (size_t category = 0; category < result.breakdown.size(); ++category) {
    const auto& [name, cycles] = result.breakdown[category];
    const auto parts = result.parts.find(name);
    const bool has_parts = parts != result.parts.end();
    for (const auto& [part, own] : has_parts ? parts->second : CycleCounts{{name, cycles}}) {
      if (has_parts && own.zero()) continue;
      rows.push_back({has_parts ? fmt::format("{}: {}", name, part) : name,
                      std::vector<double>(result.breakdown.size())});
      rows.back().cycles[category] = own.real();
    }
  }
  return stacked("Where the cycles went", result, rows);
}

std::vector<Chart> operator_charts(const Result& result) {
  const Table& table = result.operators;
  if (table.rows.empty()) return {};
  std::vector<NamedCycles> operators;
  std::map<std::string, NamedCycles> types;
  for (size_t row = 0; row < table.rows.size(); ++row) {
    const auto cycles_in = [&](const auto& category) {
      return table.number(row, std::string(kCategoryPrefix) + category.first);
    };
    operators.push_back({table.text(row, "name"), mapped(result.breakdown, cycles_in)});
    NamedCycles& type = types[table.text(row, "type")];
    type.name = table.text(row, "type");
    type.cycles.resize(result.breakdown.size());
    for (size_t i = 0; i < type.cycles.size(); ++i) type.cycles[i] += operators.back().cycles[i];
  }
  return {stacked("Cycles by kind of operator", result,
                  costliest(mapped(types, [](const auto& type) { return type.second; }))),
          stacked("The costliest operators", result, costliest(operators))};
}

std::optional<Chart> walk_chart(const Result& result) {
  const Table* const walk = result.table("utilization_walk");
  if (walk == nullptr) return std::nullopt;
  Chart chart{"From 100% to the utilization", {"% of the MAC units' time"}, {}};
  chart.x.end = 100;
  Chart::Series lost{"Lost", Chart::Series::Mark::spans};
  for (size_t row = 0; row < walk->rows.size(); ++row) {
    const double left = 100 * walk->number(row, "left");
    lost.points.push_back(
        {left, real(count_of(chart.y.categories)), "", left + 100 * walk->number(row, "lost")});
    chart.y.categories.push_back(fmt::format("{}, {}", walk->text(row, "title"),
                                             to_text(walk->at(row, "lost"), Style::percent)));
  }
  const Chart::Point used{0, real(count_of(chart.y.categories)), "",
                          100 * result.mac_utilization()};
  chart.y.categories.push_back("MAC utilization, " +
                               to_text(result.mac_utilization(), Style::percent));
  chart.series = {lost, {"Used", Chart::Series::Mark::spans, {used}}};
  return chart;
}

}  // namespace npusim
