#include "explore/sensitivity.hpp"

#include "core/errors.hpp"
#include "explore/sweep/analysis.hpp"
#include "io/text.hpp"
#include "machines/common_parameters.hpp"

namespace npusim {
namespace {

/// Whether the overrides give a new reason why the chip cannot be built.
bool make_it_infeasible(const Config& config, const Overrides& overrides) {
  try {
    const std::optional<Diagnostic> after = why_infeasible(with_overrides(config, overrides));
    const std::optional<Diagnostic> before = why_infeasible(config);
    return after && (!before || before->message != after->message);
  } catch (const InputError&) {
    // Its run fails too, and leaves a row without figures.
    return false;
  }
}

/// The overrides that double one of `Machine::resources`, or raise it as far as can be built.
/// Empty where nothing would change.
Overrides more_of(std::string_view resource, const Config& config) {
  const std::vector<std::string_view> sides = split(resource, '=');
  const std::vector<std::string_view> keys = split(sides[0], '+');
  for (const double factor : {2.0, 1.5, 1.25, 1.1}) {
    const auto changed = [&](std::string_view key) {
      const Setting& setting = config.setting(key);
      const double more = factor * setting.value;
      const bool is_whole = setting.value == std::floor(setting.value);
      return sides.size() > 1 ? std::string(sides[1])
                              : setting.parameter->format(is_whole ? std::floor(more) : more);
    };
    if (changed(keys[0]) == config.text(keys[0]) || !is_in_use(config, keys[0])) break;
    Overrides overrides =
        mapped(keys, [&](std::string_view key) { return fmt::format("{}={}", key, changed(key)); });
    if (!make_it_infeasible(config, overrides)) return overrides;
  }
  return {};
}

/// The relative gain in speed, over the relative rises in area and in power together.
double gain_for_cost(double speed, double area, double power) {
  constexpr double least_cost = 1e-4;
  return speed / std::max(std::max(area, 0.0) + std::max(power, 0.0), least_cost);
}

}  // namespace

Table sensitivity_of(const Candidate& candidate, const WorkerOptions& workers,
                     const Result* known) {
  std::vector<Overrides> variants{{}};
  std::vector<std::vector<Cell>> rows;
  for (const std::string_view resource : machine_of(candidate.config).resources) {
    const Overrides overrides = more_of(resource, candidate.config);
    if (overrides.empty()) continue;
    variants.push_back(overrides);
    rows.push_back({{"resource", std::string(split(resource, '=')[0])},
                    {"value", parse_override(overrides[0]).text}});
  }
  std::vector<Metrics> figures = mapped(
      rerun(candidate, {variants.begin() + (known != nullptr ? 1 : 0), variants.end()}, workers),
      Criteria::worst_of);
  if (known != nullptr) figures.insert(figures.begin(), metrics_of(*known));
  // At a set frame rate, a faster chip's speed is not used, and so is not paid for.
  const bool has_a_rate = has_a_frame_rate(candidate.config);
  Candidate unpaced = candidate;
  if (has_a_rate) unpaced.config = with_overrides(candidate.config, {"power.fps=0"});
  const std::vector<Metrics> at_full_speed =
      has_a_rate ? mapped(rerun(unpaced, variants, workers), Criteria::worst_of) : figures;
  const bool has_prices = !std::isnan(figures[0].at(metric_named("total_area")));
  const Style cost_style = has_prices ? Style::signed_percent : Style::hidden;
  const bool has_load = candidate.has_only_scenarios();
  Table table{"sensitivity",
              {{"resource", "Changing"},
               {"value", "To"},
               {"fps", "FPS", Style::number},
               {"fps_change", "Speed", Style::signed_percent},
               {"power_change", "Chip power", cost_style},
               {"total_power_change", "With DRAM", cost_style},
               {"full_power_change", "At full speed", has_a_rate ? cost_style : Style::hidden},
               {"area_change", "Area with PHY", cost_style},
               {"gain_for_cost", "Gain for cost", has_prices ? Style::number : Style::hidden}}};
  if (has_load)
    append(table.columns, {{"load", "Load", Style::percent},
                           {"latency_ms", "Worst, ms", Style::number},
                           {"missed_share", "Missed", Style::percent}});
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto figure = [&](const char* name) { return figures[i + 1].at(metric_named(name)); };
    const auto change = [&](const char* name) {
      return figure(name) / figures[0].at(metric_named(name)) - 1;
    };
    const size_t total = metric_named("total_power");
    const double full_power_change =
        at_full_speed[i + 1].at(total) / at_full_speed[0].at(total) - 1;
    for (const char* name : {"load", "latency_ms", "missed_share"}) {
      if (has_load) rows[i].push_back({name, value_or_none(figure(name))});
    }
    append(rows[i],
           {{"fps", value_or_none(figure("fps"))},
            {"fps_change", value_or_none(change("fps"))},
            {"power_change", value_or_none(change("power"))},
            {"total_power_change", value_or_none(change("total_power"))},
            {"full_power_change", value_or_none(full_power_change)},
            {"area_change", value_or_none(change("total_area"))},
            {"gain_for_cost", value_or_none(gain_for_cost(change("fps"), change("total_area"),
                                                          full_power_change))}});
    table.add_row(rows[i]);
  }
  table.sort_falling_by("fps");
  return table;
}

}  // namespace npusim
