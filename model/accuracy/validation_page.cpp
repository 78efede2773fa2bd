// Plots the errors themselves. On a plot of simulated against measured values, over several
// decades, any fit would look perfect.
#include "accuracy/validate.hpp"
#include "io/text.hpp"
#include "results/html/page.hpp"

namespace npusim {
namespace {

/// Rows of one suite that share a plot.
struct Plot {
  std::string kind;  ///< "" for the kinds that have too few figures for a plot of their own.
  std::vector<size_t> rows;
};

std::vector<Plot> plots_of(const Validation::Part& part) {
  constexpr size_t fewest_alone = 5;
  std::map<std::string, std::vector<size_t>> by_kind;
  for (size_t row = 0; row < part.rows.rows.size(); ++row) {
    if (part.rows.number(row, "measured") > 0 && part.rows.number(row, "simulated") > 0)
      by_kind[kind_of(part.suite.measurements[row])].push_back(row);
  }
  std::vector<Plot> plots;
  Plot pooled;
  for (const auto& [kind, rows] : by_kind) {
    if (rows.size() >= fewest_alone || by_kind.size() == 1) {
      plots.push_back({kind, rows});
    } else {
      append(pooled.rows, rows);
    }
  }
  if (!pooled.rows.empty()) plots.push_back(pooled);
  return plots;
}

/// Logarithmic in simulated / measured, so that half and double are equally far from right.
Chart::Axis error_axis(double lowest, double highest) {
  std::vector<double> ratios{0.7, 0.75, 0.9, 1, 1.1, 1.25, 1.4};
  while (ratios[0] > lowest) ratios.insert(ratios.begin(), ratios[0] > 0.5 ? 0.5 : ratios[0] / 2);
  while (ratios.back() < highest) ratios.push_back(ratios.back() < 2 ? 2 : 2 * ratios.back());
  Chart::Axis axis{"Error", true};
  for (const double ratio : ratios) {
    const bool only_ends_the_axis = ratio == 0.7 || ratio == 1.4;
    if (only_ends_the_axis && ratio != ratios[0] && ratio != ratios.back()) continue;
    const std::string text = ratio == 1 ? "0" : fmt::format("{:+.0f}%", 100 * (ratio - 1));
    axis.ticks.emplace_back(ratio, only_ends_the_axis ? "" : text);
  }
  return axis;
}

/// What a row is called among the others of its plot: whatever sets it apart.
std::vector<std::string> names_in(const Plot& plot, const Table& rows) {
  std::vector<std::string> columns;
  for (const char* column : {"config", "run", "figure"}) {
    const auto differs = [&](size_t row) {
      return rows.text(row, column) != rows.text(plot.rows[0], column);
    };
    if (any_of(plot.rows, differs)) columns.emplace_back(column);
  }
  if (columns.empty()) columns = {"run", "figure"};
  return mapped(plot.rows, [&](size_t row) {
    return join(mapped(columns, [&](const std::string& column) { return rows.text(row, column); }),
                ", ");
  });
}

/// A few figures get a named row each. Many are plotted against their measured values.
Chart error_chart(const Validation::Part& part, const Plot& plot) {
  constexpr size_t most_named = 16;
  const bool has_rows = plot.rows.size() <= most_named;
  const Table& rows = part.rows;
  const std::vector<std::string> names = names_in(plot, rows);
  std::map<std::string, std::vector<Chart::Point>> by_series;
  std::vector<std::string> figures;
  double lowest = 1;
  double highest = 1;
  for (size_t i = 0; i < plot.rows.size(); ++i) {
    const size_t row = plot.rows[i];
    const double ratio = 1 + rows.number(row, "error");
    lowest = std::min(lowest, ratio);
    highest = std::max(highest, ratio);
    append_once(figures, rows.text(row, "figure"));
    by_series[plot.kind.empty() ? kind_of(part.suite.measurements[row]) : rows.text(row, "config")]
        .push_back(has_rows ? Chart::Point{ratio, static_cast<double>(i), names[i]}
                            : Chart::Point{rows.number(row, "measured"), ratio, names[i]});
  }
  const bool names_its_kind = !plot.kind.empty() && plot.kind != "all";
  const Chart::Axis errors = error_axis(lowest, highest);
  const Chart::Axis measured{"Measured " + join(figures, " or "), true};
  Chart chart{fmt::format("{}{} ({})", part.suite.title, names_its_kind ? ": " + plot.kind : "",
                          part.suite.use),
              has_rows ? errors : measured, has_rows ? Chart::Axis{"", false, names} : errors};
  for (const auto& [name, points] : by_series)
    chart.series.push_back({name, Chart::Series::Mark::points, points});
  for (const double band : {0.1, 0.25})
    chart.series.push_back({fmt::format("Within {:g}%", 100 * band),
                            Chart::Series::Mark::band,
                            {{1 - band, 1 - band}, {1 + band, 1 + band}}});
  return chart;
}

}  // namespace

std::string to_html(const Validation& validation) {
  Page page("Simulated against measured");
  page.add_text(
      "A fitted figure set parameters, so its error is no validation. A tested one did not, and a "
      "derived one has no free parameter behind it. A cross-validated one is predicted by a fit to "
      "the others. An error is simulated / measured - 1.");
  page.add_text(verdict_of(validation));
  page.add_table("Summary", validation.all(&Validation::Part::summary));
  for (const Validation::Part& part : validation.parts) {
    for (const Plot& plot : plots_of(part)) page.add_chart(error_chart(part, plot));
  }
  page.add_table("All figures", validation.all(&Validation::Part::rows));
  return page.html();
}

}  // namespace npusim
