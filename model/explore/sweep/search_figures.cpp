#include "explore/sweep/search_figures.hpp"

#include <set>

#include "core/errors.hpp"
#include "io/text.hpp"
#include "technology/die.hpp"

namespace npusim {
namespace {

/// Two figures follow those of kMetrics. Each is above 0 where a design fails.
constexpr size_t kLateness = kMetrics.size();
constexpr size_t kUselessness = kLateness + 1;

/// A zero counts as a value below any that the figure takes.
double logarithm_of(double value, size_t metric) {
  const double zero = kMetrics.at(metric).unit == Metric::Unit::share ? 1e-4 : 0.5;
  return std::log(value <= 0 ? zero : value);
}

Question::Cost cost_of(size_t metric, bool is_maximized) {
  const bool tells_speed =
      contains(split("cycles latency_ms fps load tokens_per_s ttft_ms real_time_factor", ' '),
               kMetrics.at(metric).column);
  return {metric, is_maximized ? -1.0 : 1.0, tells_speed && is_maximized == more_is_better(metric)};
}

bool bounds_missed_deadlines(const Criteria::Constraint& constraint) {
  return constraint.relation[0] != '>' &&
         starts_with(kMetrics.at(constraint.metric).column, "missed");
}

/// A count of missed deadlines is 0 however near a design comes to missing one. So a search follows
/// the load of the busiest cores, or the worst latency over the longest deadline.
double lateness_of(const Criteria& criteria, const Scenario& scenario, const Metrics& metrics) {
  constexpr double gap = 0.02;
  double deadline = 0;
  for (const Scenario::Stream& stream : scenario.streams)
    deadline = std::max(deadline, stream.deadline);
  const double strain =
      std::log(std::max(scenario.frames_a_second() / metrics.at(metric_named("fps")),
                        metrics.at(metric_named("latency")) / (1e3 * deadline)));
  const bool is_late = any_of(criteria.constraints(), [&](const Criteria::Constraint& constraint) {
    return bounds_missed_deadlines(constraint) &&
           constraint.is_missed_by(metrics.at(constraint.metric));
  });
  return is_late ? std::max(strain, gap) : std::min(strain, -gap);
}

bool is_hardware(const std::string& key, const Config& config) {
  return any_of(machine_of(config).resources,
                [&](std::string_view resource) { return contains(split(resource, '+'), key); });
}

/// Keys that move together count by the product of their values.
DesignGrid::Axis searched_axis_of(const Axis& axis, const Config& config) {
  Vector amounts(axis.steps.size(), 1);
  for (size_t k = 0; k < axis.keys.size(); ++k) {
    const VariedKey key(axis.keys[k]);
    for (size_t step = 0; step < amounts.size(); ++step)
      amounts[step] *= key.amount_in(axis.steps[step][k], config);
  }
  const bool are_numbers = all_of(amounts, [](double amount) { return std::isfinite(amount); });
  if (are_numbers && std::set(amounts.begin(), amounts.end()).size() < amounts.size())
    amounts[0] = std::nan("");
  return {amounts, all_of(axis.keys, [&](const auto& key) { return is_hardware(key, config); })};
}

void check_has_the_cores(const Config& config, const Scenario& scenario) {
  const bool has_cores = any_of(
      config.settings(), [](const Setting& setting) { return setting.parameter->key == "cores"; });
  for (const Scenario::Stream& stream : scenario.streams) {
    if (has_cores && !stream.cores.empty() && stream.cores.back() >= config.count("cores"))
      fail("stream {} is bound to core {}, which the chip lacks", quote(stream.name),
           stream.cores.back());
  }
}

}  // namespace

DesignGrid searched_grid_of(const SweepPlan& plan) {
  std::vector<DesignGrid::Axis> axes{{Vector(plan.configs().size(), std::nan(""))}};
  for (const Axis& axis : plan.axes()) axes.push_back(searched_axis_of(axis, plan.configs()[0]));
  return DesignGrid(axes);
}

Vector preview_figures(const SweepPlan& plan, int64_t design) {
  static const size_t area = metric_named("area");
  static const size_t total_area = metric_named("total_area");
  const Config config = plan.config_of(design);
  for (const Scenario& scenario : plan.outlines_of(design)) check_has_the_cores(config, scenario);
  if (const std::optional<Diagnostic> reason = why_infeasible(config)) throw InputError(*reason);
  Vector figures(kUselessness + 1, std::nan(""));
  if (const auto die_of = machine_of(config).die_of) {
    const Die die = die_of(config);
    figures[area] = logarithm_of(die.area(), area);
    figures[total_area] = logarithm_of(die.area_with_ddr_interface(), total_area);
  }
  return figures;
}

Vector search_figures(const Criteria& criteria, const std::vector<Application>& workloads,
                      const std::vector<Metrics>& metrics, bool is_usable) {
  const Metrics worst = Criteria::worst_of(metrics);
  Vector figures = mapped(sequence<size_t>(0, worst.size()),
                          [&](size_t metric) { return logarithm_of(worst.at(metric), metric); });
  append(figures, {std::nan(""), is_usable ? -1.0 : 1.0});
  for (size_t i = 0; i < workloads.size(); ++i) {
    if (const auto* scenario = std::get_if<Scenario>(&workloads[i]))
      figures[kLateness] =
          std::fmax(figures[kLateness], lateness_of(criteria, *scenario, metrics[i]));
  }
  return figures;
}

std::vector<Question::Limit> search_limits(const Criteria::Constraint& constraint) {
  constexpr double above_zero = 0.3;
  if (bounds_missed_deadlines(constraint)) return {{{kLateness, 1, true}, 0}};
  const double bound = logarithm_of(constraint.limit, constraint.metric);
  std::vector<Question::Limit> limits;
  if (constraint.relation[0] != '>')
    limits.push_back(
        {cost_of(constraint.metric, false), bound + (constraint.limit <= 0 ? above_zero : 0)});
  if (constraint.relation[0] != '<' && constraint.limit > 0)
    limits.push_back({cost_of(constraint.metric, true), -bound});
  return limits;
}

Question open_question(const Criteria& criteria, const std::vector<Tried>& tried) {
  Metrics shared{};
  for (const Tried& one : tried) {
    for (size_t metric = 0; one.meets && metric < shared.size(); ++metric)
      shared.at(metric) += one.figures[metric];
  }
  const auto all_have = [&](const char* name) {
    return !std::isnan(shared.at(metric_named(name)));
  };
  Criteria judged = criteria;
  judged.drop_goals_lacking_in(shared);
  Question question{cost_of(judged.goal().metric, judged.goal().maximize)};
  for (const char* name :
       {"fps", all_have("total_area") ? "total_area" : "peak_macs_per_cycle", "total_power"}) {
    const size_t metric = metric_named(name);
    if (all_have(name)) question.trade_offs.push_back(cost_of(metric, more_is_better(metric)));
  }
  if (any_of(tried, [](const Tried& one) { return one.figures[kUselessness] > 0; }))
    question.limits.push_back({{kUselessness}, 0});
  return question;
}

}  // namespace npusim
