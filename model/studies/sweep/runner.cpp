#include "studies/sweep/runner.hpp"

#include "api/checking.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"

namespace npusim {

Shard parse_shard(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  if (parts.size() != 2) fail("expected I/N, as in 2/8, not {}", quote(text));
  const Shard shard{positive_integer(parts[0]) - 1, positive_integer(parts[1])};
  if (shard.index >= shard.count) fail("{} is past the last shard", quote(text));
  return shard;
}

void run_sweep(const SweepPlan& plan, const Shard& shard, const WorkerOptions& workers,
               Journal& journal, const std::function<void()>& on_point) {
  const auto row_of = [&](int64_t point, const std::string& status) {
    const int64_t design = point / plan.workloads();
    SweepRow row{plan.values_of(design), plan.workload_name(point), status};
    row.config = plan.base_of(design).name;
    row.point = point;
    row.sweep = journal.id();
    return row;
  };
  const auto simulate = [&](int64_t point) {
    Rewritten job{plan.config_of(point / plan.workloads()), plan.workload_of(point), {}};
    if (plan.rewrites()) job = rewrite(job.config, job.workload, false);
    const Result result = run(job.config, job.workload);
    SweepRow row = row_of(point, "ok");
    row.metrics = metrics_of(result);
    row.bound = std::max_element(result.breakdown.begin(), result.breakdown.end(),
                                 [](const auto& a, const auto& b) { return a.second < b.second; })
                    ->first;
    row.scope = result.scope;
    row.warning = join(result.warnings, "; ");
    return to_line(row);
  };
  int64_t next = 0;
  const auto next_point = [&]() -> std::optional<int64_t> {
    while (next < plan.points() && (!shard.holds(next) || journal.has(next))) ++next;
    return next < plan.points() ? std::optional(next++) : std::nullopt;
  };
  run_in_workers(workers, next_point, simulate, [&](int64_t point, const TaskResult& result) {
    // Varied values are given as --set gives them, but the user typed no such option.
    constexpr std::string_view option = "--set: ";
    const std::string text =
        result.text.substr(result.failed && starts_with(result.text, option) ? option.size() : 0);
    journal.add(point, result.failed ? to_line(row_of(point, text)) : text);
    on_point();
  });
}

}  // namespace npusim
