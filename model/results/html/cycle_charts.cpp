// Charts of where a run's cycles went. A category has the same colour in all of them.
#include "core/containers.hpp"
#include "results/html/run_charts.hpp"
#include "results/step_names.hpp"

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

/// Adds up the rows of each name, in the order in which the names first come.
std::vector<NamedCycles> summed_by_name(const std::vector<NamedCycles>& rows) {
  std::vector<NamedCycles> sums;
  std::map<std::string, size_t> places;
  for (const NamedCycles& row : rows) {
    const auto [place, is_new] = places.try_emplace(row.name, sums.size());
    if (is_new) sums.push_back({row.name, std::vector<double>(row.cycles.size())});
    for (size_t i = 0; i < row.cycles.size(); ++i) sums[place->second].cycles[i] += row.cycles[i];
  }
  return sums;
}

/// All steps of prefill and decoding share one `lm_head`, so the others compare with it only as
/// sums over those steps.
std::vector<NamedCycles> summed_over_steps(std::vector<NamedCycles> operators) {
  for (NamedCycles& one : operators) {
    const auto [phase, name] = phase_and_operator(one.name);
    if (phase == "prefill" || phase == "decode") one.name = name;
  }
  return summed_by_name(operators);
}

std::vector<Chart> layer_charts(const Table& layers) {
  std::vector<NamedCycles> rows;
  for (size_t row = 0; row < layers.rows.size(); ++row) {
    const double cycles = layers.number(row, "cycles");
    if (cycles > 0) rows.push_back({layers.text(row, "name"), {cycles}});
  }
  if (rows.empty()) return {};
  Chart chart{
      "The slowest layers", {"Cycles a frame"}, {}, {{"Cycles", Chart::Series::Mark::bars}}};
  for (const NamedCycles& row : costliest(rows)) {
    chart.series[0].points.push_back({row.total(), real(count_of(chart.y.categories))});
    chart.y.categories.push_back(row.name);
  }
  return {chart};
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
  return stacked(
      result.overlaps_batches ? "Where the cycles of the latency went" : "Where the cycles went",
      result, rows);
}

std::vector<Chart> operator_charts(const Result& result) {
  const Table& table = result.operators;
  if (table.rows.empty()) return layer_charts(result.layers);
  std::vector<NamedCycles> operators;
  std::vector<NamedCycles> types;
  for (size_t row = 0; row < table.rows.size(); ++row) {
    const auto cycles_in = [&](const auto& category) {
      return table.number(row, std::string(kCategoryPrefix) + category.first);
    };
    operators.push_back({table.text(row, "name"), mapped(result.breakdown, cycles_in)});
    types.push_back({table.text(row, "type"), operators.back().cycles});
  }
  return {stacked("Cycles by kind of operator", result, costliest(summed_by_name(types))),
          result.workload.is_a_request
              ? stacked("The costliest operators, over all layers and steps", result,
                        costliest(summed_over_steps(operators)))
              : stacked("The costliest operators", result, costliest(operators))};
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
