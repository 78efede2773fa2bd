#include "explore/sweep/studies.hpp"

#include "core/log.hpp"
#include "explore/sensitivity.hpp"
#include "explore/sweep/margins.hpp"
#include "explore/uncertainty.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// The designs that could win in some member, after those that are shown in any case.
std::vector<int64_t> with_outsiders(std::vector<int64_t> designs, const Analysis& analysis) {
  constexpr size_t small_sweep = 24;
  constexpr size_t most_of_a_kind = 8;
  for (const int64_t design : contenders_of(analysis, most_of_a_kind)) append_once(designs, design);
  for (const Design& design : analysis.designs) {
    if (analysis.designs.size() <= small_sweep && design.is_compared())
      append_once(designs, design.number);
  }
  return designs;
}

void add_notes_on_margins(SweepSummary& summary) {
  const Analysis& analysis = summary.analysis;
  if (analysis.without_margin > 0)
    summary.notes.push_back(
        fmt::format("{} would be {}, but for the share of the members that a constraint asks for.",
                    counted(analysis.without_margin, "design"),
                    analysis.ranking.empty() ? "enough" : "better"));
  if (analysis.ranking.empty() || analysis.criteria.margins().empty()) return;
  const std::vector<std::vector<Metrics>>& members = summary.sampled(analysis.ranking[0]).figures;
  const auto tally = [&](const Criteria::Constraint& margin) {
    return fmt::format("{} in {} of {} members", Criteria::of_only(margin).constraints_text(),
                       std::count_if(members.begin(), members.end(),
                                     [&](const auto& one) { return holds_in_member(margin, one); }),
                       members.size());
  };
  summary.notes.push_back(fmt::format(
      "The best design has {}. Those that rank after it, as on the Pareto front, are judged only "
      "at their configs' own values.",
      join(mapped(analysis.criteria.margins(), tally), ", and ")));
}

}  // namespace

MarginTest margin_test_of(const Criteria& criteria, const Reruns& reruns) {
  if (criteria.margins().empty()) return nullptr;
  return
      [reruns, judge = MarginJudge(criteria, reruns.workers), judged = 0](int64_t design) mutable {
        log_progress([&] { return fmt::format("designs without the margin so far: {}", judged); });
        ++judged;
        return judge.passes(reruns.candidate_of(design));
      };
}

void add_sensitivity(SweepSummary& summary, const Reruns& reruns) {
  const std::vector<int64_t>& ranking = summary.analysis.ranking;
  if (!ranking.empty())
    summary.tables.push_back(sensitivity_of(reruns.candidate_of(ranking[0]), reruns.workers));
}

void add_uncertainty(SweepSummary& summary, const Reruns& reruns) {
  constexpr size_t shown_of_a_kind = 3;
  const auto known = std::make_shared<std::map<int64_t, Sampled>>();
  summary.sampled = [&summary, reruns, known](int64_t design) -> const Sampled& {
    if (known->count(design) == 0)
      known->try_emplace(design, reruns.candidate_of(design, summary.name_of(design)),
                         reruns.workers);
    return known->at(design);
  };
  add_notes_on_margins(summary);
  const std::vector<int64_t> shown = contenders_of(summary.analysis, shown_of_a_kind);
  if (shown.empty()) return;
  const Uncertainty found =
      uncertainty_of(mapped(with_outsiders(shown, summary.analysis),
                            [&](int64_t design) { return &summary.sampled(design); }),
                     shown.size(), summary.analysis.criteria);
  summary.tables.push_back(found.table);
  append(summary.notes, found.notes);
}

}  // namespace npusim
