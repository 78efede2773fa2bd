// A design as each member of its config's ensemble would run it.
#pragma once

#include "explore/candidate.hpp"

namespace npusim {

struct Sampled {
  Sampled(const Candidate& candidate, const WorkerOptions& workers);

  std::string name;
  bool has_only_scenarios;
  Members members;
  /// By member and then by workload. They are NaN where a member cannot run it.
  std::vector<std::vector<Metrics>> figures;

  /// A figure for each member: of one workload, or else the worst over all.
  Vector values_of(size_t metric, std::optional<int64_t> workload = std::nullopt) const;
  /// The 80% interval over the members that ran. Nothing if none has the figure, or if too little
  /// of the workload was timed.
  std::optional<Interval> interval_of(size_t metric,
                                      std::optional<int64_t> workload = std::nullopt) const;
};

}  // namespace npusim
