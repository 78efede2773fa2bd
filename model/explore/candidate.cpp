#include "explore/candidate.hpp"

#include <cstring>

#include "core/errors.hpp"

namespace npusim {
namespace {

/// A variant that is too slow for --fps still has a speed to tell.
Metrics figures_of(const Config& config, const Workload& workload) {
  try {
    return metrics_of(run(config, workload));
  } catch (const CannotRun&) {
    const auto sets_a_rate = [](const Setting& s) {
      return s.parameter->key == "power.fps" && s.value > 0;
    };
    if (!any_of(config.settings(), sets_a_rate)) throw;
    return metrics_of(run(with_overrides(config, {"power.fps=0"}), workload));
  }
}

}  // namespace

std::vector<std::vector<Metrics>> rerun(const Candidate& candidate,
                                        const std::vector<Overrides>& variants,
                                        const WorkerOptions& workers) {
  const int64_t workloads = count_of(candidate.workloads);
  const std::vector<TaskResult> results =
      run_in_workers(workers, count_of(variants) * workloads, [&](int64_t task) {
        const Metrics metrics =
            figures_of(with_overrides(candidate.config, variants[task / workloads]),
                       candidate.workloads[task % workloads]);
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
