#include "explore/sweep/runner.hpp"

#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {

Shard parse_shard(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  if (parts.size() != 2) fail("expected I/N, as in 2/8, not {}", quote(text));
  const Shard shard{positive_integer(parts[0]) - 1, positive_integer(parts[1])};
  if (shard.index >= shard.count) fail("{} is past the last shard", quote(text));
  return shard;
}

void run_points(const SweepPlan& plan, const std::function<std::optional<int64_t>()>& next_point,
                const std::function<int64_t(int64_t)>& number_of, const WorkerOptions& workers,
                Journal& journal, const std::function<void()>& on_point) {
  const auto row_of = [&](int64_t point, const std::string& status,
                          const CycleCounts& breakdown = {}) {
    const int64_t design = point / plan.workloads();
    SweepRow row{plan.values_of(design), plan.workload_name(point), status};
    row.config = plan.base_of(design).name;
    row.point = number_of(point);
    row.sweep = journal.id();
    row.release = version();
    std::map<std::string, double> numbers = plan.plain_numbers_of(design);
    for (const auto& [name, cycles] : breakdown)
      numbers[std::string(kCategoryPrefix) + name] = cycles.real();
    row.extras = mapped(journal.layout().extras, [&](const std::string& column) {
      return numbers.count(column) > 0 ? numbers.at(column) : std::nan("");
    });
    return row;
  };
  const auto checked_line = [](SweepRow& row) {
    row.check = check_of(row);
    return to_line(row);
  };
  const auto simulate = [&](int64_t point) {
    Config config = plan.config_of(point / plan.workloads());
    Application application = plan.workload_of(point);
    plan.rewrite_as_asked(config, application);
    Harness harness;
    const Result result = run_at_any_rate(config, application, harness);
    std::optional<Diagnostic> failure = why_infeasible(config);
    if (!failure) failure = result.shortfall;
    SweepRow row = row_of(point, failure ? failure->text() : "ok", result.breakdown);
    if (failure) row.failure = failure->kind;
    row.metrics = metrics_of(result);
    row.bound = largest_of(result.breakdown);
    row.scope = result.scope;
    row.set_diagnostics(result.diagnostics());
    return checked_line(row);
  };
  run_in_workers(workers, next_point, simulate, [&](int64_t point, const TaskResult& result) {
    if (result.failed()) {
      SweepRow row = row_of(point, result.text);
      row.failure = result.failure;
      row.set_diagnostics(plan.notices_of(point));
      journal.add(number_of(point), checked_line(row));
    } else {
      journal.add(number_of(point), result.text);
    }
    on_point();
  });
}

void run_sweep(const SweepPlan& plan, const Shard& shard, const WorkerOptions& workers,
               Journal& journal, const std::function<void()>& on_point) {
  int64_t next = 0;
  const auto next_point = [&]() -> std::optional<int64_t> {
    while (next < plan.points() && (!shard.holds(next) || journal.has(next))) ++next;
    return next < plan.points() ? std::optional(next++) : std::nullopt;
  };
  run_points(
      plan, next_point, [](int64_t point) { return point; }, workers, journal, on_point);
}

}  // namespace npusim
