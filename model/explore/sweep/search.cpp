#include "explore/sweep/search.hpp"

#include "core/errors.hpp"
#include "core/log.hpp"
#include "explore/sampled.hpp"
#include "explore/sweep/margins.hpp"
#include "explore/sweep/search_figures.hpp"
#include "io/csv.hpp"

namespace npusim {
namespace {

class SweepSearch {
 public:
  SweepSearch(const SweepPlan& plan, const Criteria& criteria, const WorkerOptions& workers,
              Journal& journal)
      : plan_(plan), criteria_(criteria), workers_(workers), journal_(journal) {
    for (const Criteria::Constraint& constraint : criteria.constraints()) {
      for (const Question::Limit& limit : search_limits(constraint))
        bounds_.push_back({constraint, limit});
    }
  }

  std::vector<int64_t> run(const std::function<void()>& on_point) && {
    GridSearch chooser(
        searched_grid_of(plan_), [&](int64_t design) { return preview(design); }, plan_.seed());
    while (count_of(tried_) < plan_.designs_to_run()) {
      if (!tried_.empty()) measure_margins();
      const std::vector<Tried> tried = tried_with_margins();
      std::vector<int64_t> round = chooser.next_round(tried, question_for(tried));
      round.resize(std::min(count_of(round), plan_.designs_to_run() - count_of(tried_)));
      if (round.empty()) break;
      simulate(round, on_point);
      for (const int64_t design : round) take_in(design);
    }
    journal_.end_before(count_of(tried_) * plan_.workloads());
    if (tried_.empty()) {
      journal_.remove();
      cannot_run(
          "", "the search found no design that can be built and run. The first: " + first_refusal_);
    }
    return mapped(tried_, [](const Tried& one) { return one.design; });
  }

 private:
  struct Bound {
    Criteria::Constraint constraint;
    Question::Limit limit;
    /// How far a design must stay within the limit, to keep to it in the constraint's share of the
    /// members. It guides the search, and the report then judges each design by its own members.
    double margin = 0;
  };

  std::optional<Vector> preview(int64_t design) {
    Listener::poll();
    try {
      return preview_figures(plan_, design);
    } catch (const InputError& error) {
      if (first_refusal_.empty()) first_refusal_ = error.what();
      return std::nullopt;
    }
  }

  std::vector<Tried> tried_with_margins() const {
    std::vector<Tried> all = tried_;
    for (Tried& one : all) {
      one.meets = one.meets && all_of(bounds_, [&](const Bound& bound) {
                    return bound.margin == 0 ||
                           bound.limit.cost.of(one.figures) <= bound.limit.most - bound.margin;
                  });
    }
    return all;
  }

  Question question_for(const std::vector<Tried>& tried) const {
    Question question = open_question(criteria_, tried);
    for (const Bound& bound : bounds_)
      question.limits.push_back({bound.limit.cost, bound.limit.most - bound.margin});
    return question;
  }

  /// A stored row may be another design's, if a point that timed out has since led elsewhere.
  bool is_stored(int64_t number, int64_t design) const {
    if (!journal_.has(number)) return false;
    const SweepRow row = journal_.row(number);
    return mapped(row.values, csv_text) == mapped(plan_.values_of(design), csv_text) &&
           csv_text(row.config) == csv_text(plan_.base_of(design).name);
  }

  void simulate(const std::vector<int64_t>& round, const std::function<void()>& on_point) {
    std::vector<int64_t> points;
    std::map<int64_t, int64_t> numbers;
    int64_t number = count_of(tried_) * plan_.workloads();
    for (const int64_t design : round) {
      for (int64_t i = 0; i < plan_.workloads(); ++i, ++number) {
        if (!is_stored(number, design))
          numbers[points.emplace_back(design * plan_.workloads() + i)] = number;
      }
    }
    size_t next = 0;
    run_points(
        plan_, [&] { return next < points.size() ? std::optional(points[next++]) : std::nullopt; },
        [&](int64_t point) { return numbers.at(point); }, workers_, journal_, on_point);
  }

  /// Reads the figures back from the journal, so that a resumed search sees the very same.
  void take_in(int64_t design) {
    std::vector<Metrics> metrics;
    bool all_ok = true;
    for (int64_t i = 0; i < plan_.workloads(); ++i) {
      const SweepRow row = journal_.row(count_of(tried_) * plan_.workloads() + i);
      metrics.push_back(row.metrics);
      all_ok = all_ok && row.is_ok();
    }
    const Metrics worst = Criteria::worst_of(metrics);
    const bool ran = !std::isnan(worst[0]);
    const bool keeps_to_all = criteria_.are_met_by(metrics);
    const bool is_usable =
        ran && (keeps_to_all ? all_ok : criteria_.why_not_compared(metrics).empty());
    const bool has_a_scenario = ran && !std::isnan(worst.at(metric_named("load")));
    tried_.push_back({design,
                      search_figures(criteria_,
                                     has_a_scenario ? plan_.candidate_of(design, "").workloads
                                                    : std::vector<Application>(),
                                     metrics, is_usable),
                      all_ok && keeps_to_all});
  }

  /// Takes the margins from the members of the best design so far, each time the trials double.
  void measure_margins() {
    if (criteria_.margins().empty() || tried_.size() < 2 * measured_at_) return;
    std::vector<Tried> tried = tried_with_margins();
    if (!any_of(tried, [](const Tried& one) { return one.meets; })) tried = tried_;
    const Question::Cost goal = open_question(criteria_, tried).goal;
    const Tried* best = nullptr;
    for (const Tried& one : tried) {
      if (one.meets && (best == nullptr || goal.of(one.figures) < goal.of(best->figures)))
        best = &one;
    }
    if (best == nullptr) return;
    measured_at_ = tried_.size();
    const Candidate candidate = plan_.candidate_of(best->design, "");
    const std::vector<Vector> members =
        mapped(Sampled(candidate, workers_).figures, [&](const std::vector<Metrics>& member) {
          return search_figures(criteria_, candidate.workloads, member, true);
        });
    for (Bound& bound : bounds_) {
      if (bound.constraint.share == 0) continue;
      Vector rises = mapped(members, [&](const Vector& member) {
        const double rise = bound.limit.cost.of(member) - bound.limit.cost.of(best->figures);
        return std::isnan(rise) ? HUGE_VAL : std::max(rise, 0.0);
      });
      std::sort(rises.begin(), rises.end());
      const double rise = rises[members_needed(bound.constraint, count_of(rises)) - 1];
      if (std::isfinite(rise)) bound.margin = rise;
    }
  }

  const SweepPlan& plan_;
  const Criteria& criteria_;
  const WorkerOptions& workers_;
  Journal& journal_;
  std::vector<Bound> bounds_;
  std::vector<Tried> tried_;
  size_t measured_at_ = 0;
  std::string first_refusal_;
};

}  // namespace

std::vector<int64_t> run_search(const SweepPlan& plan, const Criteria& criteria,
                                const WorkerOptions& workers, Journal& journal,
                                const std::function<void()>& on_point) {
  return SweepSearch(plan, criteria, workers, journal).run(on_point);
}

}  // namespace npusim
