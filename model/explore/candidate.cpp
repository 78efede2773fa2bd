#include "explore/candidate.hpp"

#include <cstring>

namespace npusim {

std::vector<std::vector<Metrics>> rerun(const Candidate& candidate,
                                        const std::vector<Overrides>& variants,
                                        const WorkerOptions& workers) {
  const int64_t workloads = count_of(candidate.workloads);
  const std::vector<TaskResult> results =
      run_in_workers(workers, count_of(variants) * workloads, [&](int64_t task) {
        // A variant that is too slow for --fps still has a speed to tell.
        Harness harness;
        const Metrics metrics =
            metrics_of(run_at_any_rate(with_overrides(candidate.config, variants[task / workloads]),
                                       candidate.workloads[task % workloads], harness));
        return std::string(reinterpret_cast<const char*>(metrics.data()), sizeof metrics);
      });
  std::vector<std::vector<Metrics>> figures(variants.size());
  for (int64_t task = 0; task < count_of(results); ++task) {
    Metrics& metrics = figures[task / workloads].emplace_back(SweepRow::no_metrics());
    if (!results[task].failed())
      std::memcpy(metrics.data(), results[task].text.data(), sizeof metrics);
  }
  return figures;
}

}  // namespace npusim
