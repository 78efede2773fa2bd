#include "explore/sampled.hpp"

#include "explore/sweep/criteria.hpp"

namespace npusim {
namespace {

Metrics metrics_among(const std::vector<Metrics>& workloads, std::optional<int64_t> workload) {
  return workload ? workloads.at(*workload) : Criteria::worst_of(workloads);
}

}  // namespace

Sampled::Sampled(const Candidate& candidate, const WorkerOptions& workers)
    : name(candidate.name),
      has_only_scenarios(candidate.has_only_scenarios()),
      members(members_of(candidate.config)),
      figures(rerun(candidate, members.overrides, workers)) {}

Vector Sampled::values_of(size_t metric, std::optional<int64_t> workload) const {
  return mapped(figures, [&](const std::vector<Metrics>& member) {
    return metrics_among(member, workload).at(metric);
  });
}

std::optional<Interval> Sampled::interval_of(size_t metric, std::optional<int64_t> workload) const {
  Vector values = values_of(metric, workload);
  values.erase(std::remove_if(values.begin(), values.end(), [](double v) { return std::isnan(v); }),
               values.end());
  if (values.empty() || is_partly_timed(metrics_among(figures[0], workload))) return std::nullopt;
  return likely_range_of(values);
}

}  // namespace npusim
