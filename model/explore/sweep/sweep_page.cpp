#include "core/errors.hpp"
#include "explore/sweep/summary.hpp"
#include "io/text.hpp"
#include "results/html/page.hpp"

namespace npusim {
namespace {

using Mark = Chart::Series::Mark;
using Texts = std::vector<std::string>;

/// A config, or keys that move together.
struct Dimension {
  std::string title;
  Texts labels;
  std::vector<size_t> position_of;  ///< For each design.
};

/// The two as one, if not every combination of their values occurs.
std::optional<Dimension> tied(const Dimension& a, const Dimension& b) {
  Dimension both{a.title + " and " + b.title, {}, {}};
  std::map<std::pair<size_t, size_t>, size_t> known;
  for (size_t design = 0; design < a.position_of.size(); ++design) {
    const std::string& first = a.labels[a.position_of[design]];
    const std::string& second = b.labels[b.position_of[design]];
    const auto [entry, is_new] =
        known.try_emplace({a.position_of[design], b.position_of[design]}, both.labels.size());
    if (is_new)
      both.labels.push_back(first == second ? first : fmt::format("{}+{}", first, second));
    both.position_of.push_back(entry->second);
  }
  return known.size() < a.labels.size() * b.labels.size() ? std::optional(both) : std::nullopt;
}

/// Those that vary, the one with the most values first.
std::vector<Dimension> dimensions_of(const SweepSummary& summary) {
  Texts titles = summary.analysis.keys;
  titles.emplace_back("config");
  std::vector<Dimension> all = mapped(titles, [](const std::string& title) {
    return Dimension{title, {}, {}};
  });
  std::vector<std::map<std::string, size_t>> known(all.size());
  for (const Design& design : summary.analysis.designs) {
    SweepRow row = summary.journal.row(design.number * summary.journal.workloads());
    row.values.push_back(row.config);
    for (size_t i = 0; i < all.size(); ++i) {
      const auto [entry, is_new] = known[i].try_emplace(row.values[i], all[i].labels.size());
      if (is_new) all[i].labels.push_back(row.values[i]);
      all[i].position_of.push_back(entry->second);
    }
  }
  std::vector<Dimension> varying;
  for (Dimension& dimension : all) {
    if (auto both = varying.empty() ? std::nullopt : tied(varying.back(), dimension)) {
      varying.back() = std::move(*both);
    } else if (dimension.labels.size() > 1) {
      varying.push_back(std::move(dimension));
    }
  }
  std::stable_sort(varying.begin(), varying.end(), [](const Dimension& a, const Dimension& b) {
    return a.labels.size() > b.labels.size();
  });
  return varying;
}

/// FPS by the first two dimensions, at the best of any others. NaN where nothing ran.
std::vector<std::vector<double>> grid_of(const SweepSummary& summary,
                                         const std::vector<Dimension>& dimensions,
                                         int64_t workload) {
  const bool flat = dimensions.size() == 1;
  std::vector<std::vector<double>> grid(
      flat ? 1 : dimensions[1].labels.size(),
      std::vector<double>(dimensions[0].labels.size(), std::nan("")));
  for (const Design& design : summary.analysis.designs) {
    double& cell = grid[flat ? 0 : dimensions[1].position_of[design.number]]
                       [dimensions[0].position_of[design.number]];
    cell =
        std::fmax(cell, summary.journal.row(design.number * summary.journal.workloads() + workload)
                            .metrics.at(metric_named("fps")));
  }
  return grid;
}

Chart curves_of(const std::string& title, const std::vector<Dimension>& dimensions,
                const std::vector<std::vector<double>>& grid) {
  Chart chart{title, {dimensions[0].title, false, dimensions[0].labels}, {"FPS"}};
  for (size_t row = 0; row < grid.size(); ++row) {
    chart.series.push_back(
        {dimensions.size() == 1 ? "FPS" : dimensions[1].labels[row], Mark::line});
    for (size_t column = 0; column < grid[row].size(); ++column) {
      if (!std::isnan(grid[row][column]))
        chart.series.back().points.push_back({static_cast<double>(column), grid[row][column]});
    }
  }
  return chart;
}

Table heat_map_of(const std::vector<Dimension>& dimensions,
                  const std::vector<std::vector<double>>& grid) {
  Table table{"", {{"", dimensions[1].title + " \\ " + dimensions[0].title}}, {}};
  for (const std::string& label : dimensions[0].labels)
    table.columns.push_back({"", label, Style::number});
  for (size_t row = 0; row < grid.size(); ++row) {
    table.rows.push_back({dimensions[1].labels[row]});
    for (const double fps : grid[row]) table.rows.back().push_back(value_or_none(fps));
  }
  return table;
}

Chart front_chart(const SweepSummary& summary, size_t cost, const std::string& title) {
  const Analysis& analysis = summary.analysis;
  const auto point_of = [&](int64_t design) {
    const Metrics& worst = analysis.designs[design].worst;
    return Chart::Point{worst.at(cost), worst.at(metric_named("fps")), summary.name_of(design)};
  };
  Chart::Series all{"All designs", Mark::points};
  for (const Design& design : analysis.designs) {
    if (!std::isnan(design.worst.at(cost))) all.points.push_back(point_of(design.number));
  }
  return {"Speed against " + title,
          {title},
          {"FPS"},
          {all,
           {"Pareto front", Mark::points, mapped(analysis.front, point_of)},
           {"Best", Mark::points, {point_of(analysis.ranking[0])}}}};
}

}  // namespace

std::string to_html(const SweepSummary& summary) {
  constexpr size_t most_curves = 8;
  const Analysis& analysis = summary.analysis;
  Page page(fmt::format("Sweep of {} on {}", join(analysis.workloads, ", "),
                        join(analysis.configs, ", ")));
  page.add_text(summary.verdict());
  for (const Diagnostic& warning : summary.warnings())
    page.add_text("Warning: " + warning.text() + '.');
  for (const std::string& note : summary.all_notes()) page.add_text(note);
  const std::vector<Dimension> dimensions = dimensions_of(summary);
  for (int64_t workload = 0; workload < count_of(analysis.workloads) && !dimensions.empty();
       ++workload) {
    const auto grid = grid_of(summary, dimensions, workload);
    const std::string title =
        fmt::format("FPS of {}{}{}", analysis.workloads[workload],
                    dimensions.size() > 1 ? ", by " + dimensions[1].title : "",
                    dimensions.size() > 2 ? ", at the best of the other keys" : "");
    if (grid.size() <= most_curves) {
      page.add_chart(curves_of(title, dimensions, grid));
    } else {
      page.add_table(title, heat_map_of(dimensions, grid), true);
    }
  }
  if (!analysis.ranking.empty()) {
    const bool has_area = analysis.size_metric == metric_named("area");
    page.add_chart(
        front_chart(summary, analysis.size_metric, has_area ? "area, mm2" : "MAC units"));
    if (has_area) page.add_chart(front_chart(summary, metric_named("power"), "power, mW"));
  }
  page.add_table("Pareto front", summary.table_of("pareto", analysis.front));
  for (const Table& table : summary.tables)
    page.add_table(table.key == "uncertainty" ? "Uncertainty" : "Sensitivity", table);
  page.add_table("All designs",
                 summary.table_of("designs", sequence<int64_t>(0, count_of(analysis.designs))));
  return page.html();
}

}  // namespace npusim
