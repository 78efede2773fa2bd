#include "explore/sweep/studies.hpp"

#include "explore/sensitivity.hpp"
#include "explore/uncertainty.hpp"

namespace npusim {
namespace {

Candidate candidate_of(const SweepSummary& summary, const SweepPlan& plan, int64_t design) {
  Candidate candidate{summary.name_of(design), plan.config_of(design),
                      mapped(sequence<int64_t>(0, plan.workloads()), [&](int64_t i) {
                        return plan.workload_of(design * plan.workloads() + i);
                      })};
  for (Application& application : candidate.workloads)
    plan.rewrite_as_asked(candidate.config, application);
  return candidate;
}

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

}  // namespace

void add_sensitivity(SweepSummary& summary, const SweepPlan& plan, const WorkerOptions& workers) {
  const std::vector<int64_t>& ranking = summary.analysis.ranking;
  if (!ranking.empty())
    summary.tables.push_back(sensitivity_of(candidate_of(summary, plan, ranking[0]), workers));
}

void add_uncertainty(SweepSummary& summary, const std::shared_ptr<const SweepPlan>& plan,
                     const WorkerOptions& workers) {
  constexpr size_t shown_of_a_kind = 3;
  const auto known = std::make_shared<std::map<int64_t, Sampled>>();
  summary.sampled = [&summary, plan, workers, known](int64_t design) -> const Sampled& {
    if (known->count(design) == 0)
      known->try_emplace(design, candidate_of(summary, *plan, design), workers);
    return known->at(design);
  };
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
