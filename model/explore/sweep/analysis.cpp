#include "explore/sweep/analysis.hpp"

#include <set>

#include "core/errors.hpp"
#include "explore/sweep/occupancy_steps.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

std::vector<int64_t> pareto_front(const Analysis& analysis) {
  const size_t fps = metric_named("fps");
  const size_t power = power_metric_of(analysis);
  const auto costs = [&](int64_t design) {
    const Metrics& m = analysis.designs[design].worst;
    return std::array{-coarse(m.at(fps)), coarse(m.at(analysis.size_metric)),
                      analysis.has_area() ? coarse(m.at(power)) : 0};
  };
  std::vector<int64_t> fastest_first = analysis.ranking;
  std::stable_sort(fastest_first.begin(), fastest_first.end(),
                   [&](int64_t a, int64_t b) { return costs(a) < costs(b); });
  // The least power so far at each size, falling as the size rises.
  std::map<double, double> staircase;
  std::vector<int64_t> front;
  for (const int64_t design : fastest_first) {
    const auto [slowness, size, milliwatts] = costs(design);
    const auto larger = staircase.upper_bound(size);
    if (larger != staircase.begin() && std::prev(larger)->second <= milliwatts) continue;
    for (auto step = staircase.lower_bound(size);
         step != staircase.end() && step->second >= milliwatts;)
      step = staircase.erase(step);
    staircase[size] = milliwatts;
    front.push_back(design);
  }
  std::reverse(front.begin(), front.end());
  return front;
}

/// The design that misses the constraints by least. In a tie, the fastest.
std::optional<int64_t> nearest_miss_of(const Analysis& analysis) {
  std::optional<std::tuple<double, double, int64_t>> nearest;
  for (const Design& design : analysis.designs) {
    const std::tuple miss{analysis.criteria.shortfall_of(design.worst),
                          -design.worst.at(metric_named("fps")), design.number};
    if (design.is_compared() && (!nearest || miss < *nearest)) nearest = miss;
  }
  return nearest ? std::optional(std::get<2>(*nearest)) : std::nullopt;
}

std::optional<int64_t> other_winner_of(const Analysis& analysis) {
  const std::optional<Criteria> other = analysis.criteria.with_other_power();
  if (!other) return std::nullopt;
  const int64_t winner = *std::min_element(
      analysis.ranking.begin(), analysis.ranking.end(), [&](int64_t a, int64_t b) {
        return other->prefers(analysis.designs[a].worst, analysis.designs[b].worst);
      });
  const bool has_total =
      !std::isnan(analysis.designs[winner].worst.at(metric_named("total_power")));
  return has_total && winner != analysis.ranking[0] ? std::optional(winner) : std::nullopt;
}

/// `seen` has every figure that any design has.
size_t size_metric_of(const Analysis& analysis, const Metrics& seen) {
  for (const size_t metric : {metric_named("total_area"), metric_named("area")}) {
    const auto has_it = [&](int64_t design) {
      return !std::isnan(analysis.designs[design].worst.at(metric));
    };
    if (!std::isnan(seen.at(metric)) && all_of(analysis.ranking, has_it)) return metric;
  }
  return metric_named("peak_macs_per_cycle");
}

void drop_leaders_without_margin(Analysis& analysis, const MarginTest& keeps_margins) {
  std::vector<int64_t>& ranking = analysis.ranking;
  auto best = ranking.begin();
  for (; best != ranking.end() && !keeps_margins(*best); ++best)
    analysis.designs[*best].meets = false;
  analysis.without_margin = best - ranking.begin();
  ranking.erase(ranking.begin(), best);
}

/// `known` holds the texts of the diagnostics that `analysis` has.
void add_diagnostics_of(const SweepRow& row, Analysis& analysis, std::set<std::string>& known) {
  const std::vector<Diagnostic> all = row.all_diagnostics();
  for (const Diagnostic& diagnostic : all) {
    if (known.insert(diagnostic.text()).second) analysis.diagnostics.push_back(diagnostic);
  }
  const std::vector<Diagnostic> warnings = warnings_among(all);
  if (!warnings.empty() && !row.is_infeasible() && analysis.warned++ == 0)
    analysis.first_warning = join(texts_of(warnings), "; ");
}

}  // namespace

Metrics figures_in(const SweepRow& row) {
  static const size_t timed = metric_named("timed_mac_share");
  Metrics figures = row.metrics;
  if (!row.has_figures() || !std::isnan(figures.at(timed))) return figures;
  // Release 0.2.0 had only a warning for a small share, and release 0.1.0 only the scope.
  const bool may_be_small = has_part(row.warning, "the latency and FPS cover only") ||
                            (!row.scope.empty() && row.release.empty());
  figures.at(timed) = may_be_small ? kUnknownShare : (row.scope.empty() ? 1 : kLeastTimedShare);
  return figures;
}

std::vector<int64_t> contenders_of(const Analysis& analysis, size_t most_of_a_kind) {
  const Criteria& criteria = analysis.criteria;
  std::vector<int64_t> best = analysis.ranking;
  best.resize(std::min(best.size(), most_of_a_kind));
  std::vector<std::tuple<double, double, int64_t>> misses;
  for (const Design& design : analysis.designs) {
    if (!best.empty() && !design.meets && design.is_compared() &&
        criteria.prefers(design.worst, analysis.designs[best[0]].worst))
      misses.emplace_back(criteria.shortfall_of(design.worst),
                          -design.worst.at(metric_named("fps")), design.number);
  }
  std::sort(misses.begin(), misses.end());
  for (size_t i = 0; i < std::min(misses.size(), most_of_a_kind); ++i)
    best.push_back(std::get<2>(misses[i]));
  return best;
}

size_t power_metric_of(const Analysis& analysis) {
  const size_t total = metric_named("total_power");
  const auto has_it = [&](int64_t design) {
    return !std::isnan(analysis.designs[design].worst.at(total));
  };
  return all_of(analysis.ranking, has_it) ? total : metric_named("power");
}

Analysis analyse(const Journal& journal, const Criteria& criteria,
                 const MarginTest& keeps_margins) {
  Analysis analysis(criteria);
  analysis.keys = journal.keys();
  Metrics seen = SweepRow::no_metrics();
  std::vector<Metrics> of_design;
  bool all_ok = true;
  bool is_infeasible = false;
  const auto end_design = [&] {
    Design design{count_of(analysis.designs), Criteria::worst_of(of_design)};
    design.is_infeasible = std::exchange(is_infeasible, false);
    if (std::exchange(all_ok, true)) {
      design.meets = criteria.are_met_by(of_design);
      if (!design.meets) design.why_not_compared = criteria.why_not_compared(of_design);
    }
    if (design.meets) {
      analysis.ranking.push_back(design.number);
      analysis.criteria.drop_goals_lacking_in(design.worst);
    }
    if (!design.why_not_compared.empty()) analysis.not_compared.push_back(design.number);
    analysis.designs.push_back(std::move(design));
    of_design.clear();
  };
  std::set<std::string> known_diagnostics;
  journal.for_each_row([&](const SweepRow& row) {
    append_once(analysis.configs, row.config);
    if (row.point < journal.workloads()) analysis.workloads.push_back(row.workload);
    all_ok = all_ok && row.is_ok();
    if (row.failure == kTooSlow) ++analysis.too_slow;
    is_infeasible = is_infeasible || row.is_infeasible();
    if (row.is_infeasible() && analysis.infeasible++ == 0) analysis.first_infeasible = row.status;
    if (!row.has_figures() && analysis.failed++ == 0) analysis.first_failure = row.status;
    add_diagnostics_of(row, analysis, known_diagnostics);
    const double rate =
        row.metrics.at(metric_named("power")) / row.metrics.at(metric_named("energy"));
    analysis.has_power = analysis.has_power || !std::isnan(rate);
    const bool is_scenario = !std::isnan(row.metrics.at(metric_named("load")));
    if (row.has_figures())
      (is_scenario ? analysis.has_scenarios : analysis.has_plain_workloads) = true;
    if (!is_scenario && rate < row.metrics.at(metric_named("fps")) * (1 - 1e-6) &&
        !contains(analysis.keys, "power.fps"))
      analysis.power_rate = rate;
    analysis.chip_only = analysis.chip_only || !row.scope.empty();
    const Metrics& figures = of_design.emplace_back(figures_in(row));
    for (size_t i = 0; i < seen.size(); ++i) seen[i] = std::fmax(seen[i], figures[i]);
    if (count_of(of_design) == journal.workloads()) end_design();
  });
  if (!std::isnan(seen[0])) criteria.check_against(seen);
  analysis.size_metric = size_metric_of(analysis, seen);
  std::stable_sort(analysis.ranking.begin(), analysis.ranking.end(), [&](int64_t a, int64_t b) {
    return analysis.criteria.prefers(analysis.designs[a].worst, analysis.designs[b].worst);
  });
  if (keeps_margins) drop_leaders_without_margin(analysis, keeps_margins);
  analysis.front = pareto_front(analysis);
  if (analysis.ranking.empty()) {
    analysis.nearest_miss = nearest_miss_of(analysis);
  } else if (!keeps_margins) {
    analysis.winner_by_other_power = other_winner_of(analysis);
  }
  if (!journal.is_a_search()) analysis.occupancy_note = note_on_occupancy_steps(journal);
  return analysis;
}

}  // namespace npusim
