#include "explore/sweep/criteria.hpp"

#include "core/errors.hpp"
#include "explore/sweep/limit.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// The kind of workload that alone has a figure, such as "a scenario", or else "". Other workloads
/// in the same sweep are not held to constraints on that figure.
std::string_view sole_source_of(size_t metric) {
  if (kMetrics.at(metric).column == "real_time_factor") return "a speech model";
  if (starts_with(kMetrics.at(metric).key, "llm.")) return "a language model";
  return contains(split("load missed missed_share whole_period", ' '), kMetrics.at(metric).column)
             ? "a scenario"
             : "";
}

/// Whether the figure can only be higher than stated, as a scenario was not run to its period's
/// end.
bool is_a_lower_bound(size_t metric, const Metrics& metrics) {
  static const size_t whole_period = metric_named("whole_period");
  return metrics.at(whole_period) == 0 &&
         contains(split("missed missed_share latency_ms", ' '), kMetrics.at(metric).column);
}

/// Reads "90%" or "0.9".
double share_of_members_in(std::string_view text) {
  const bool is_percent = ends_with(text, "%");
  const double share =
      parse_real(trim(text.substr(0, text.size() - (is_percent ? 1 : 0)))).value_or(0) /
      (is_percent ? 100 : 1);
  if (share <= 0 || share > 1)
    fail(
        "after @, expected a share of the members above 0 and up to 100%, as in 'fps>=500@90%', "
        "not {}",
        quote(text));
  return share;
}

}  // namespace

bool more_is_better(size_t metric) {
  return contains(
      split(
          "fps mac_utilization fps_per_watt pe_occupancy tokens_per_s timed_mac_share whole_period",
          ' '),
      kMetrics.at(metric).column);
}

bool is_partly_timed(const Metrics& metrics) {
  static const size_t share = metric_named("timed_mac_share");
  return metrics.at(share) < kLeastTimedShare;
}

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
      const size_t at = text.find('@', end);
      constraints_.push_back(
          {metric, text.substr(start, end - start),
           parse_limit(text.substr(end, at - end), kMetrics.at(metric)), place,
           at == std::string::npos ? 0 : share_of_members_in(trim(text.substr(at + 1)))});
    });
  }
  if (const auto& goal = request.goal) {
    const size_t metric = at_place(
        goal->place, [&] { return metric_named(goal->text.substr(goal->text.find(' '))); });
    goals_.push_back({metric, starts_with(goal->text, "maximize"), goal->place});
  }
  if (constraints_.empty()) goals_.push_back({metric_named("fps"), true});
  for (const char* name :
       {"total_area", "area", "peak_macs_per_cycle", "total_power", "power", "fps"})
    goals_.push_back({metric_named(name), more_is_better(metric_named(name))});
}

std::vector<Criteria::Constraint> Criteria::margins() const {
  std::vector<Constraint> margins;
  std::copy_if(constraints_.begin(), constraints_.end(), std::back_inserter(margins),
               [](const Constraint& c) { return c.share > 0; });
  return margins;
}

Criteria Criteria::of_only(const Constraint& constraint) {
  Criteria only{SweepRequest()};
  only.constraints_ = {constraint};
  only.constraints_[0].share = 0;
  return only;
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

bool Criteria::Constraint::is_missed_by(double value) const {
  return (value < limit && relation[0] != '<') || (value > limit && relation[0] != '>') ||
         (value == limit && relation.back() != '=');
}

bool Criteria::are_missed_by(const std::vector<Metrics>& workloads) const {
  return any_of(workloads, [&](const Metrics& metrics) {
    return std::isnan(metrics[0]) || any_of(constraints_, [&](const Constraint& c) {
             return c.is_missed_by(metrics.at(c.metric));
           });
  });
}

bool Criteria::are_met_by(const std::vector<Metrics>& workloads) const {
  return !are_missed_by(workloads) && why_not_compared(workloads).empty();
}

std::string Criteria::why_not_compared(const std::vector<Metrics>& workloads) const {
  const Metrics worst = worst_of(workloads);
  if (std::isnan(worst[0])) return "";
  if (is_partly_timed(worst)) {
    const double share = worst.at(metric_named("timed_mac_share"));
    return share == kUnknownShare
               ? fmt::format(
                     "a host has part of the work, and the stored row does not show that "
                     "{:g}% was timed",
                     100 * kLeastTimedShare)
               : fmt::format("only {} of a network was timed, and the rest is left to a host",
                             to_text(share, Style::percent));
  }
  if (are_missed_by(workloads)) return "";
  if (worst.at(metric_named("slowed")) == 1 && ask_for_quick_answers())
    return "its power is that of a slower clock than its times are; set power.pace=race";
  const auto doubt_on = [&](size_t metric, bool must_be_low) -> std::string {
    const std::string_view name = kMetrics.at(metric).column;
    if (std::isnan(worst.at(metric))) return fmt::format("there is no {}", name);
    if (!must_be_low || !is_a_lower_bound(metric, worst)) return "";
    return fmt::format(
        "the run did not see the scenario's whole period, so {} may be higher than it found", name);
  };
  for (const Constraint& c : constraints_) {
    if (std::string doubt = doubt_on(c.metric, c.relation[0] != '>'); !doubt.empty()) return doubt;
  }
  return goal_is_given_ ? doubt_on(goals_[0].metric, !goals_[0].maximize) : "";
}

bool Criteria::ask_for_quick_answers() const {
  const auto is_a_time = [](size_t metric) {
    return contains(split("latency_ms ttft_ms tokens_per_s real_time_factor", ' '),
                    kMetrics.at(metric).column);
  };
  return is_a_time(goals_[0].metric) ||
         any_of(constraints_, [&](const Constraint& c) { return is_a_time(c.metric); });
}

void Criteria::drop_goals_lacking_in(const Metrics& worst) {
  // The last goal stays, so that there is always one.
  const auto last = goals_.end() - 1;
  goals_.erase(std::remove_if(goals_.begin(), last,
                              [&](const Goal& goal) { return std::isnan(worst.at(goal.metric)); }),
               last);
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

std::string Criteria::constraints_text(bool with_shares) const {
  return join(mapped(constraints_,
                     [&](const Constraint& c) {
                       return fmt::format(
                           "{}{}{:.10g}{}", kMetrics.at(c.metric).column, c.relation, c.limit,
                           with_shares && c.share > 0
                               ? fmt::format(" in {:g}% of the members", 100 * c.share)
                               : "");
                     }),
              " and ");
}

std::string Criteria::goal_text() const {
  if (!goal_is_given_) return has_constraints() ? "smallest" : "fastest";
  return fmt::format("{} {}", goals_[0].maximize ? "highest" : "lowest",
                     kMetrics.at(goals_[0].metric).column);
}

}  // namespace npusim
