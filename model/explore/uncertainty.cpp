#include "explore/uncertainty.hpp"

#include <map>

#include "core/errors.hpp"
#include "explore/unknowns.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// The key that goes most closely with the speed, or "" if chance could explain that.
std::string main_cause(const Sampled& design) {
  std::pair<double, std::string> strongest{0.5, ""};
  const Vector fps = design.values_of(metric_named("fps"));
  for (const Members::Varied& varied : design.members.varied) {
    if (is_a_price(varied.key)) continue;
    Vector levels;
    Vector speeds;
    for (size_t member = 0; member < fps.size(); ++member) {
      if (std::isnan(fps[member])) continue;
      levels.push_back(varied.levels[member]);
      speeds.push_back(std::log(fps[member]));
    }
    strongest = std::max(strongest, {std::abs(correlation_of(levels, speeds)), varied.key});
  }
  return strongest.second;
}

/// Notes on the members in which a design cannot run, or cannot be judged.
void add_gaps(const Sampled& design, const Criteria& criteria, std::vector<std::string>& lost,
              std::vector<std::string>& unjudged) {
  const Vector fps = design.values_of(metric_named("fps"));
  if (const auto count =
          std::count_if(fps.begin(), fps.end(), [](double v) { return std::isnan(v); }))
    lost.push_back(fmt::format("{} cannot run in {} of the members, which its interval leaves out.",
                               design.name, count));
  std::map<std::string, int64_t> members_by_reason;
  for (const std::vector<Metrics>& member : design.figures)
    ++members_by_reason[criteria.why_not_compared(member)];
  members_by_reason.erase("");
  for (const auto& [reason, count] : members_by_reason)
    unjudged.push_back(fmt::format("In {} of {} members, {} cannot be judged: {}.", count,
                                   fps.size(), design.name, reason));
}

/// For each design, the members in which it wins. A smaller ensemble starts over.
std::vector<int64_t> wins_of(const std::vector<const Sampled*>& designs, int64_t members,
                             const Criteria& criteria) {
  std::vector<int64_t> wins(designs.size());
  for (int64_t member = 0; member < members; ++member) {
    std::optional<std::pair<size_t, Metrics>> winner;
    for (size_t i = 0; i < designs.size(); ++i) {
      const std::vector<Metrics>& own = designs[i]->figures[member % count_of(designs[i]->figures)];
      if (!criteria.are_met_by(own)) continue;
      const Metrics worst = Criteria::worst_of(own);
      if (!winner || criteria.prefers(worst, winner->second)) winner = {i, worst};
    }
    if (winner) ++wins[winner->first];
  }
  return wins;
}

Table empty_table_for(const std::vector<const Sampled*>& designs, const Criteria& criteria) {
  const auto any_has = [&](std::string_view metric) {
    return any_of(designs,
                  [&](const Sampled* one) { return one->interval_of(metric_named(metric)); });
  };
  Table table{"uncertainty", {{"design", "Uncertainty"}}};
  const auto add_range = [&](const std::string& key, const std::string& title, Style style) {
    append(table.columns,
           {{key, title, style}, {key + "_low", "10%", style}, {key + "_high", "90%", style}});
  };
  const bool has_load = designs[0]->has_only_scenarios;
  const bool has_tokens = !has_load && any_has("tokens_per_s");
  if (has_load) {
    add_range("load", "Load", Style::percent);
    table.columns.push_back({"latency_ms_high", "Worst ms, 90%", Style::number});
  }
  add_range("fps", "FPS", has_load || has_tokens ? Style::hidden : Style::number);
  if (has_tokens) add_range("tokens_per_s", "Tokens/s", Style::number);
  if (any_has("total_power_mw")) add_range("total_power_mw", "mW", Style::hidden);
  const bool is_a_contest = designs.size() > 1;
  append(table.columns,
         {{"rests_most_on", "Rests most on"},
          {"meets", "Meets",
           is_a_contest || criteria.has_constraints() ? Style::percent : Style::hidden},
          {"wins", "Wins", is_a_contest ? Style::percent : Style::hidden}});
  return table;
}

/// A column is named after a metric, with "_low" or "_high" for the ends of its interval.
Value figure_under(std::string_view column, const Sampled& design) {
  const bool is_low = ends_with(column, "_low");
  if (!is_low && !ends_with(column, "_high"))
    return value_or_none(design.values_of(metric_named(column))[0]);
  const auto interval = design.interval_of(metric_named(column.substr(0, column.rfind('_'))));
  return interval ? Value(is_low ? interval->low : interval->high) : Value();
}

double share_that_meets(const Sampled& design, const Criteria& criteria) {
  return ratio(std::count_if(design.figures.begin(), design.figures.end(),
                             [&](const auto& member) { return criteria.are_met_by(member); }),
               count_of(design.figures));
}

std::string meaning_of(const Members& members) {
  return fmt::format(
      "The intervals hold 80% of {} members: configs that {}. Values that you set are held, and so "
      "are the sizes and rates that a designer chooses. This covers "
      "the explanations that the model can express, and is no validation.",
      members.overrides.size(),
      members.ensemble
          ? fmt::format("each agree with {}, and differ in what those leave open",
                        members.ensemble->evidence.empty() ? "the config's measurements"
                                                           : members.ensemble->evidence)
          : "differ in each assumed or fitted cost, mostly within a factor of 2, and "
            "were not held against any measurement");
}

}  // namespace

Uncertainty uncertainty_of(const std::vector<const Sampled*>& designs, size_t shown,
                           const Criteria& criteria) {
  int64_t members = 0;
  for (const Sampled* design : designs) members = std::max(members, count_of(design->figures));
  const std::vector<int64_t> wins = wins_of(designs, members, criteria);
  Uncertainty found{empty_table_for(designs, criteria), {}};
  std::vector<std::string> unjudged;
  for (size_t i = 0; i < designs.size(); ++i) {
    if (i >= shown && wins[i] == 0) continue;
    const Sampled& design = *designs[i];
    std::vector<Cell> cells{{"design", design.name},
                            {"rests_most_on", main_cause(design)},
                            {"meets", share_that_meets(design, criteria)},
                            {"wins", ratio(wins[i], members)}};
    for (size_t column = 1; column < found.table.place_of("rests_most_on"); ++column) {
      const std::string& key = found.table.columns[column].key;
      cells.push_back({key, figure_under(key, design)});
    }
    found.table.add_row(cells);
    add_gaps(design, criteria, found.notes, unjudged);
  }
  for (const Sampled* design : designs) {
    append_once(found.notes, meaning_of(design->members));
    if (!design->members.anchors.empty())
      append_once(found.notes,
                  fmt::format("The members were fitted with values of their own for {}. They were "
                              "chosen and moved to suit the config's, so they agree less closely.",
                              join(design->members.anchors, ", ")));
    if (design->members.redrawn.empty()) continue;
    append_once(found.notes,
                fmt::format("The ensemble was fitted with other values of {}, so these are drawn "
                            "around the config's own, with no regard to the measurements.",
                            join(design->members.redrawn, ", ")));
  }
  const int64_t won = std::accumulate(wins.begin(), wins.end(), int64_t{0});
  if (designs.size() > 1)
    found.notes.push_back(
        wins[0] == won ? fmt::format("The winner does not change in any member, among {} designs.",
                                     designs.size())
                       : fmt::format("The winner changes in {} of {} members, among {} designs.",
                                     won - wins[0], members, designs.size()));
  if (won < members && criteria.has_constraints())
    found.notes.push_back(fmt::format("In {} of {} members, no design here {} {}.", members - won,
                                      members, unjudged.empty() ? "has" : "is known to have",
                                      criteria.constraints_text(false)));
  append(found.notes, unjudged);
  return found;
}

void add_intervals(Result& result, const Sampled& sampled) {
  const std::optional<Interval> fps = sampled.interval_of(metric_named("fps"));
  // A spread comes from real errors, which members that were never measured cannot better.
  if (!result.fps_interval) {
    result.fps_interval = fps;
    result.doubts.reasons.clear();
  } else {
    if (fps && sampled.members.ensemble)
      result.fps_interval = {std::min(fps->low, result.fps_interval->low),
                             std::max(fps->high, result.fps_interval->high)};
    result.notes.emplace_back(
        "The interval beside the FPS comes from errors on real networks, so trust it before the "
        "members' range in the table.");
  }
  result.total_power_interval = sampled.interval_of(metric_named("total_power_mw"));
  result.tokens_interval = sampled.interval_of(metric_named("tokens_per_s"));
  if (!result.scenario) return;
  const Vector missed = sampled.values_of(metric_named("missed"));
  result.deadline_chance = ratio(std::count(missed.begin(), missed.end(), 0.0), count_of(missed));
}

}  // namespace npusim
