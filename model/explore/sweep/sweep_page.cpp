#include "core/errors.hpp"
#include "explore/sweep/search_charts.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

using Mark = Chart::Series::Mark;
using Texts = std::vector<std::string>;

/// The figure that says most of a workload's speed.
struct Speed {
  size_t metric;
  std::string title;
};

/// The speed to plot for one workload, or for all if `workload` is unset.
Speed speed_of(const SweepSummary& summary, std::optional<int64_t> workload) {
  const size_t tokens = metric_named("tokens_per_s");
  const bool counts_tokens = any_of(summary.analysis.designs, [&](const Design& design) {
    const Metrics figures =
        workload
            ? summary.journal.row(design.number * summary.journal.workloads() + *workload).metrics
            : design.worst;
    return !std::isnan(figures.at(tokens)) && std::isnan(figures.at(metric_named("load")));
  });
  return counts_tokens ? Speed{tokens, "Tokens/s"} : Speed{metric_named("fps"), "FPS"};
}

/// A figure and the design that has it. NaN where nothing ran, or nothing can be built, or only a
/// part of the workload was timed.
struct GridCell {
  double value = std::nan("");
  int64_t design = 0;
};
using Grid = std::vector<std::vector<GridCell>>;

/// A figure by the first two dimensions, at the best of any others.
Grid grid_of(const SweepSummary& summary, const std::vector<Dimension>& dimensions,
             int64_t workload, size_t metric) {
  const bool flat = dimensions.size() == 1;
  Grid grid(flat ? 1 : dimensions[1].labels.size(),
            std::vector<GridCell>(dimensions[0].labels.size()));
  for (const Design& design : summary.analysis.designs) {
    GridCell& cell = grid[flat ? 0 : dimensions[1].position_of[design.number]]
                         [dimensions[0].position_of[design.number]];
    const Metrics figures =
        figures_in(summary.journal.row(design.number * summary.journal.workloads() + workload));
    if (!is_partly_timed(figures) && !design.is_infeasible &&
        (std::isnan(cell.value) || figures.at(metric) > cell.value))
      cell = {figures.at(metric), design.number};
  }
  return grid;
}

constexpr int64_t kMostCurves = 8;

/// All of 0 to `count` - 1, or kMostCurves of them that are evenly spread.
std::vector<int64_t> evenly_among(int64_t count) {
  const int64_t taken = std::min(count, kMostCurves);
  return mapped(sequence<int64_t>(0, taken),
                [&](int64_t i) { return scaled(count - 1, i, std::max<int64_t>(taken - 1, 1)); });
}

using IntervalOf = std::function<std::optional<Interval>(int64_t design)>;

/// A curve for some rows of `grid`. With `interval_of`, each has a ribbon through some of its
/// points.
Chart curves_of(const std::string& title, const Speed& speed,
                const std::vector<Dimension>& dimensions, const Grid& grid,
                const IntervalOf& interval_of) {
  Chart chart{
      title + (interval_of ? ", with 80% intervals" : ""), axis_of(dimensions[0]), {speed.title}};
  const bool is_numeric = dimensions[0].is_numeric();
  for (const int64_t row : evenly_among(count_of(grid))) {
    std::map<double, GridCell> by_place;
    for (int64_t column = 0; column < count_of(grid[row]); ++column) {
      if (!std::isnan(grid[row][column].value))
        by_place[is_numeric ? dimensions[0].numbers[column] : real(column)] = grid[row][column];
    }
    const std::vector<std::pair<double, GridCell>> cells(by_place.begin(), by_place.end());
    Chart::Series line{dimensions.size() == 1 ? speed.title : dimensions[1].labels[row],
                       Mark::line};
    for (const auto& [x, cell] : cells) line.points.push_back({x, cell.value});
    for (const int64_t i : evenly_among(interval_of ? count_of(cells) : 0)) {
      if (const auto interval = interval_of(cells[i].second.design))
        line.ribbon.emplace_back(cells[i].first, *interval);
    }
    chart.series.push_back(std::move(line));
  }
  return chart;
}

Table heat_map_of(const std::vector<Dimension>& dimensions, const Grid& grid) {
  Table table{"", {{"", dimensions[1].title + " \\ " + dimensions[0].title}}, {}};
  for (const std::string& label : dimensions[0].labels)
    table.columns.push_back({"", label, Style::number});
  for (size_t row = 0; row < grid.size(); ++row) {
    table.rows.push_back({dimensions[1].labels[row]});
    for (const GridCell& cell : grid[row]) table.rows.back().push_back(value_or_none(cell.value));
  }
  return table;
}

/// The points that no other beats in this chart's cost and speed. The whole Pareto front weighs all
/// costs at once, and so has more.
std::vector<Chart::Point> unbeaten(std::vector<Chart::Point> points) {
  std::stable_sort(points.begin(), points.end(), [](const Chart::Point& a, const Chart::Point& b) {
    return std::pair(a.x, -a.y) < std::pair(b.x, -b.y);
  });
  std::vector<Chart::Point> kept;
  for (const Chart::Point& point : points) {
    if (kept.empty() || point.y > kept.back().y) kept.push_back(point);
  }
  return kept;
}

/// Speed against one cost. The points on the front are labelled with their varied values.
Chart front_chart(const SweepSummary& summary, const std::vector<Dimension>& dimensions,
                  size_t cost, const std::string& cost_title) {
  const Analysis& analysis = summary.analysis;
  const Speed speed = speed_of(summary, std::nullopt);
  const auto point_of = [&](int64_t design) {
    const Metrics& worst = analysis.designs[design].worst;
    const Texts values = mapped(dimensions, [&](const Dimension& dimension) {
      return dimension.labels[dimension.position_of[design]];
    });
    return Chart::Point{worst.at(cost), worst.at(speed.metric),
                        values.empty() ? summary.name_of(design) : join(values, ", ")};
  };
  const bool is_a_search = summary.journal.is_a_search();
  Chart::Series all{is_a_search ? "Simulated designs" : "All designs", Mark::points};
  for (const Design& design : analysis.designs) {
    if (!std::isnan(design.worst.at(cost)) && !is_partly_timed(design.worst) &&
        !design.is_infeasible)
      all.points.push_back(point_of(design.number));
  }
  const std::vector<Chart::Point> front = unbeaten(mapped(analysis.front, point_of));
  // A search's designs lie far apart, and differ in too many keys for names on the chart.
  if (is_a_search) {
    Chart::Point best = point_of(analysis.ranking[0]);
    best.label = "Best found";
    return {
        "Speed against " + cost_title,
        {cost_title, true},
        {speed.title, true},
        {all,
         {analysis.criteria.has_constraints() ? "Pareto front of those that meet" : "Pareto front",
          Mark::line, front},
         {"Best found", Mark::named_points, {best}}}};
  }
  const Texts keys = mapped(dimensions, [](const Dimension& dimension) { return dimension.title; });
  return {"Speed against " + cost_title + (keys.empty() ? "" : ". Names give " + join(keys, ", ")),
          {cost_title},
          {speed.title},
          {all,
           {"Pareto front", Mark::named_points, front},
           {"Best", Mark::named_points, {point_of(analysis.ranking[0])}}},
          true};
}

}  // namespace

std::string to_html(const SweepSummary& summary) {
  const Analysis& analysis = summary.analysis;
  const bool is_a_search = summary.journal.is_a_search();
  Page page(fmt::format("{} {} on {}", is_a_search ? "Search for" : "Sweep of",
                        join(analysis.workloads, ", "), join(analysis.configs, ", ")));
  page.add_text(summary.verdict());
  // Each point may have a warning of its own, and a long list would hide the charts.
  constexpr size_t most_on_top = 8;
  const std::vector<Diagnostic> diagnostics = summary.diagnostics();
  const bool are_few = diagnostics.size() <= most_on_top;
  if (are_few) page.add_diagnostics(diagnostics);
  for (const std::string& note : summary.all_notes()) page.add_text(note);
  const std::vector<Dimension> dimensions = dimensions_of(summary);
  const bool has_curves = !dimensions.empty() && !is_a_search;
  for (int64_t workload = 0; has_curves && workload < count_of(analysis.workloads); ++workload) {
    const Speed speed = speed_of(summary, workload);
    const auto grid = grid_of(summary, dimensions, workload, speed.metric);
    if (all_of(grid, [](const std::vector<GridCell>& row) {
          return all_of(row, [](const GridCell& cell) { return std::isnan(cell.value); });
        }))
      continue;
    const std::string title =
        fmt::format("{} of {}{}{}", speed.title, analysis.workloads[workload],
                    dimensions.size() > 1 ? ", by " + dimensions[1].title : "",
                    dimensions.size() > 2 ? ", at the best of the other keys" : "");
    const IntervalOf interval_of = [&](int64_t design) {
      return summary.sampled(design).interval_of(speed.metric, workload);
    };
    Chart curves =
        curves_of(title, speed, dimensions, grid, summary.sampled ? interval_of : nullptr);
    curves.is_wide = analysis.workloads.size() == 1;
    page.add_chart(curves);
    if (count_of(grid) > kMostCurves) page.add_table(title, heat_map_of(dimensions, grid), true);
  }
  if (!analysis.ranking.empty()) {
    const bool has_area = analysis.has_area();
    const bool has_interface = analysis.size_metric == metric_named("total_area");
    page.add_chart(front_chart(summary, dimensions, analysis.size_metric,
                               has_interface ? "area with DDR's PHY, mm2"
                               : has_area    ? "area, mm2"
                                             : "MAC units"));
    const size_t power = power_metric_of(analysis);
    if (has_area)
      page.add_chart(
          front_chart(summary, dimensions, power,
                      power == metric_named("power") ? "power, mW" : "power with DRAM, mW"));
  }
  if (is_a_search) add_search_charts(page, summary, dimensions);
  page.add_table("Pareto front", summary.table_of("pareto", analysis.front));
  page.add_table("Not compared", summary.table_of("not_compared", analysis.not_compared));
  for (const Table& table : summary.tables)
    page.add_table(table.key == "uncertainty" ? "Uncertainty" : "Sensitivity", table);
  page.add_table(is_a_search ? "Simulated designs" : "All designs",
                 summary.table_of("designs", sequence<int64_t>(0, count_of(analysis.designs))));
  if (!are_few) page.add_diagnostics(diagnostics);
  return page.html();
}

}  // namespace npusim
