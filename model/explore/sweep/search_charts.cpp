#include "explore/sweep/search_charts.hpp"

#include "core/errors.hpp"
#include "results/html/figure_names.hpp"

namespace npusim {
namespace {

using PlaceOfDesign = std::function<double(int64_t design)>;

double goal_figure_of(const Analysis& analysis, int64_t design) {
  return analysis.designs[design].worst.at(analysis.criteria.goal().metric);
}

std::string goal_title_of(const Analysis& analysis) {
  return field_of_figure(kMetrics.at(analysis.criteria.goal().metric).key).title;
}

Chart goal_chart(const SweepSummary& summary, std::string title, Chart::Axis x,
                 const PlaceOfDesign& place_of) {
  using Kind = Chart::Series::Mark;
  const Analysis& analysis = summary.analysis;
  Chart::Series missing{"Misses a constraint", Kind::points};
  Chart::Series meeting{analysis.criteria.has_constraints() ? "Meets" : "Simulated", Kind::points};
  bool are_positive = true;
  for (const Design& design : analysis.designs) {
    const double figure = goal_figure_of(analysis, design.number);
    if (!design.is_compared() || std::isnan(figure)) continue;
    are_positive = are_positive && figure > 0;
    (design.meets ? meeting : missing).points.push_back({place_of(design.number), figure});
  }
  Chart chart{std::move(title), std::move(x), {goal_title_of(analysis), are_positive}};
  // Even an empty series keeps its place, so that each has one colour on all pages.
  if (!missing.points.empty() || !analysis.ranking.empty()) chart.series = {meeting, missing};
  if (analysis.ranking.empty()) return chart;
  const int64_t best = analysis.ranking[0];
  chart.series.push_back({"Best found",
                          Kind::named_points,
                          {{place_of(best), goal_figure_of(analysis, best), "Best found"}}});
  return chart;
}

Chart::Series best_so_far(const Analysis& analysis) {
  Chart::Series line{"Best so far", Chart::Series::Mark::guide};
  const Design* best = nullptr;
  for (const Design& design : analysis.designs) {
    if (design.meets && (best == nullptr || analysis.criteria.prefers(design.worst, best->worst)))
      best = &design;
    if (best != nullptr)
      line.points.push_back({real(design.number + 1), goal_figure_of(analysis, best->number)});
  }
  return line;
}

}  // namespace

void add_search_charts(Page& page, const SweepSummary& summary,
                       const std::vector<Dimension>& dimensions) {
  const std::string goal = goal_title_of(summary.analysis);
  Chart course = goal_chart(summary, fmt::format("{}, in the order of the search", goal),
                            {"Designs simulated"}, [](int64_t design) { return real(design + 1); });
  if (course.series.empty()) return;
  if (!summary.analysis.ranking.empty()) course.series.push_back(best_so_far(summary.analysis));
  course.is_wide = true;
  page.add_chart(course);
  for (const Dimension& dimension : dimensions) {
    const bool is_numeric = dimension.is_numeric();
    page.add_chart(goal_chart(summary, fmt::format("{}, by {}", goal, dimension.title),
                              axis_of(dimension), [&](int64_t design) {
                                const size_t label = dimension.position_of[design];
                                return is_numeric ? dimension.numbers[label]
                                                  : static_cast<double>(label);
                              }));
  }
}

}  // namespace npusim
