#include "explore/sweep/analysis.hpp"

#include "core/errors.hpp"
#include "explore/sweep/limit.hpp"
#include "explore/sweep/occupancy_steps.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

bool more_is_better(size_t metric) {
  return contains(split("fps mac_utilization fps_per_watt pe_occupancy tokens_per_s", ' '),
                  kMetrics.at(metric).column);
}

/// "a scenario" or "a language model" for a figure that only such a workload has, or else "". Other
/// workloads in the same sweep are not held to constraints on that figure.
std::string_view sole_source_of(size_t metric) {
  if (starts_with(kMetrics.at(metric).key, "llm.")) return "a language model";
  return contains(split("load missed missed_share", ' '), kMetrics.at(metric).column) ? "a scenario"
                                                                                      : "";
}

/// Figures that differ only in their last digits, as after a spreadsheet, count as equal.
double coarse(double value) { return static_cast<float>(value); }

std::vector<int64_t> pareto_front(const Analysis& analysis) {
  const size_t fps = metric_named("fps");
  const size_t power = power_metric_of(analysis);
  const auto costs = [&](int64_t design) {
    const Metrics& m = analysis.designs[design].worst;
    return std::array{-coarse(m.at(fps)), coarse(m.at(analysis.size_metric)),
                      analysis.size_metric == metric_named("area") ? coarse(m.at(power)) : 0};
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
std::optional<int64_t> nearest_miss_of(const Analysis& analysis, const Criteria& criteria) {
  std::optional<std::tuple<double, double, int64_t>> nearest;
  for (const Design& design : analysis.designs) {
    const std::tuple miss{criteria.shortfall_of(design.worst),
                          -design.worst.at(metric_named("fps")), design.number};
    if (!std::isnan(design.worst[0]) && (!nearest || miss < *nearest)) nearest = miss;
  }
  return nearest ? std::optional(std::get<2>(*nearest)) : std::nullopt;
}

std::optional<int64_t> other_winner_of(const Analysis& analysis, const Criteria& criteria) {
  const std::optional<Criteria> other = criteria.with_other_power();
  if (!other) return std::nullopt;
  const int64_t winner = *std::min_element(
      analysis.ranking.begin(), analysis.ranking.end(), [&](int64_t a, int64_t b) {
        return other->prefers(analysis.designs[a].worst, analysis.designs[b].worst);
      });
  const bool has_total =
      !std::isnan(analysis.designs[winner].worst.at(metric_named("total_power")));
  return has_total && winner != analysis.ranking[0] ? std::optional(winner) : std::nullopt;
}

}  // namespace

Criteria::Criteria(const SweepRequest& request) : goal_is_given_(request.goal.has_value()) {
  for (const auto& [text, place, file] : request.constraints) {
    at_place(place, [&, &text = text, &place = place] {
      const size_t start = text.find_first_of("<>=");
      const size_t end = text.find_first_not_of("<>=", start);
      if (end == std::string::npos ||
          !contains(split("< <= > >= = ==", ' '), text.substr(start, end - start)))
        fail(
            "expected a constraint such as 'fps>=500' or 'total_power<2W', in quotes for the "
            "shell, not {}",
            quote(text));
      const size_t metric = metric_named(text.substr(0, start));
      constraints_.push_back({metric, text.substr(start, end - start),
                              parse_limit(text.substr(end), kMetrics.at(metric)), place});
    });
  }
  if (const auto& goal = request.goal) {
    const size_t metric = at_place(
        goal->place, [&] { return metric_named(goal->text.substr(goal->text.find(' '))); });
    goals_.push_back({metric, starts_with(goal->text, "maximize"), goal->place});
  }
  if (constraints_.empty()) goals_.push_back({metric_named("fps"), true});
  for (const char* name : {"area", "peak_macs_per_cycle", "total_power", "power", "fps"})
    goals_.push_back({metric_named(name), more_is_better(metric_named(name))});
}

Metrics Criteria::worst_of(const std::vector<Metrics>& workloads) {
  Metrics worst = workloads[0];
  for (const Metrics& metrics : workloads) {
    for (size_t i = 0; i < worst.size(); ++i) {
      if (!sole_source_of(i).empty()) {
        worst[i] =
            more_is_better(i) ? std::fmin(worst[i], metrics[i]) : std::fmax(worst[i], metrics[i]);
      } else if (std::isnan(metrics[i]) ||
                 (more_is_better(i) ? metrics[i] < worst[i] : metrics[i] > worst[i])) {
        worst[i] = metrics[i];
      }
    }
  }
  return worst;
}

bool Criteria::are_met_by(const std::vector<Metrics>& workloads) const {
  const Metrics worst = worst_of(workloads);
  return all_of(workloads, [&](const Metrics& metrics) {
    return !std::isnan(metrics[0]) && all_of(constraints_, [&](const Constraint& c) {
      const double value = metrics.at(c.metric);
      return (std::isnan(value) && !sole_source_of(c.metric).empty() &&
              !std::isnan(worst.at(c.metric))) ||
             (value < c.limit && c.relation[0] == '<') ||
             (value > c.limit && c.relation[0] == '>') ||
             (value == c.limit && c.relation.back() == '=');
    });
  });
}

bool Criteria::prefers(const Metrics& a, const Metrics& b) const {
  for (const Goal& goal : goals_) {
    const auto cost = [&](const Metrics& m) {
      return std::isnan(m.at(goal.metric)) ? HUGE_VAL
                                           : coarse(m.at(goal.metric)) * (goal.maximize ? -1 : 1);
    };
    if (cost(a) != cost(b)) return cost(a) < cost(b);
  }
  return false;
}

double Criteria::shortfall_of(const Metrics& worst) const {
  double shortfall = 0;
  for (const Constraint& c : constraints_) {
    // Designs differ in their horizons, so a count of missed deadlines does not compare them.
    const size_t against_zero =
        c.metric == metric_named("missed") ? metric_named("missed_share") : c.metric;
    const double excess = c.limit == 0 ? worst.at(against_zero) : worst.at(c.metric) / c.limit - 1;
    if (std::isnan(excess)) return HUGE_VAL;
    shortfall = std::max(shortfall, c.relation[0] == '>'   ? -excess
                                    : c.relation[0] == '<' ? excess
                                                           : std::abs(excess));
  }
  return shortfall;
}

std::optional<Criteria> Criteria::with_other_power() const {
  const size_t chip = metric_named("power");
  const size_t total = metric_named("total_power");
  if (goals_[0].metric != chip && goals_[0].metric != total) return std::nullopt;
  Criteria other = *this;
  other.goals_[0].metric = goals_[0].metric == chip ? total : chip;
  return other;
}

void Criteria::check_against(const Metrics& seen) const {
  const auto is_lacking = [&](size_t metric) {
    const std::string_view source = sole_source_of(metric);
    return source == "a scenario" || (!source.empty() && std::isnan(seen.at(metric_named("ttft"))));
  };
  const auto check = [&](size_t metric, const std::string& place) {
    if (!place.empty() && std::isnan(seen.at(metric)))
      fail_at(place, "{} no {}",
              is_lacking(metric) ? fmt::format("without {} there is", sole_source_of(metric))
                                 : "these machines give",
              kMetrics.at(metric).column);
  };
  for (const Constraint& constraint : constraints_) check(constraint.metric, constraint.place);
  check(goals_[0].metric, goals_[0].place);
}

std::string Criteria::constraints_text() const {
  return join(mapped(constraints_,
                     [](const Constraint& c) {
                       return fmt::format("{}{}{:.10g}", kMetrics.at(c.metric).column, c.relation,
                                          c.limit);
                     }),
              " and ");
}

std::string Criteria::goal_text() const {
  if (!goal_is_given_) return has_constraints() ? "smallest" : "fastest";
  return fmt::format("{} {}", goals_[0].maximize ? "highest" : "lowest",
                     kMetrics.at(goals_[0].metric).column);
}

std::vector<int64_t> contenders_of(const Analysis& analysis, const Criteria& criteria) {
  constexpr size_t most_of_a_kind = 3;
  std::vector<int64_t> best = analysis.ranking;
  best.resize(std::min(best.size(), most_of_a_kind));
  std::vector<std::tuple<double, double, int64_t>> misses;
  for (const Design& design : analysis.designs) {
    if (!best.empty() && !design.meets && !std::isnan(design.worst[0]) &&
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

Analysis analyse(const Journal& journal, const Criteria& criteria) {
  Analysis analysis;
  analysis.keys = journal.keys();
  Metrics seen = SweepRow::no_metrics();
  std::vector<Metrics> of_design;
  bool all_ok = true;
  const auto end_design = [&] {
    analysis.designs.push_back({count_of(analysis.designs), Criteria::worst_of(of_design),
                                std::exchange(all_ok, true) && criteria.are_met_by(of_design)});
    if (analysis.designs.back().meets) analysis.ranking.push_back(analysis.designs.back().number);
    of_design.clear();
  };
  journal.for_each_row([&](const SweepRow& row) {
    append_once(analysis.configs, row.config);
    if (row.point < journal.workloads()) analysis.workloads.push_back(row.workload);
    all_ok = all_ok && row.is_ok();
    if (row.failure == kTooSlow) ++analysis.too_slow;
    if (!row.has_figures() && analysis.failed++ == 0) analysis.first_failure = row.status;
    if (!row.warning.empty() && analysis.warned++ == 0) analysis.first_warning = row.warning;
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
    for (size_t i = 0; i < seen.size(); ++i) seen[i] = std::fmax(seen[i], row.metrics[i]);
    of_design.push_back(row.metrics);
    if (count_of(of_design) == journal.workloads()) end_design();
  });
  if (!std::isnan(seen[0])) criteria.check_against(seen);
  const auto has_area = [&](int64_t design) {
    return !std::isnan(analysis.designs[design].worst.at(metric_named("area")));
  };
  const bool all_have_area = analysis.ranking.empty() ? !std::isnan(seen.at(metric_named("area")))
                                                      : all_of(analysis.ranking, has_area);
  analysis.size_metric = metric_named(all_have_area ? "area" : "peak_macs_per_cycle");
  std::stable_sort(analysis.ranking.begin(), analysis.ranking.end(), [&](int64_t a, int64_t b) {
    return criteria.prefers(analysis.designs[a].worst, analysis.designs[b].worst);
  });
  analysis.front = pareto_front(analysis);
  if (analysis.ranking.empty()) {
    analysis.nearest_miss = nearest_miss_of(analysis, criteria);
  } else {
    analysis.winner_by_other_power = other_winner_of(analysis, criteria);
  }
  analysis.occupancy_note = note_on_occupancy_steps(journal);
  return analysis;
}

}  // namespace npusim
