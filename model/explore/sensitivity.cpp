#include "explore/sensitivity.hpp"

#include "core/errors.hpp"
#include "explore/sweep/analysis.hpp"
#include "io/text.hpp"
#include "machines/common_parameters.hpp"

namespace npusim {

Table sensitivity_of(const Candidate& candidate, const WorkerOptions& workers) {
  std::vector<Overrides> variants{{}};
  std::vector<std::vector<Cell>> rows;
  for (const std::string_view resource : machine_of(candidate.config).resources) {
    const std::vector<std::string_view> sides = split(resource, '=');
    const std::vector<std::string_view> keys = split(sides[0], '+');
    const auto changed = [&](std::string_view key) {
      const Setting& setting = candidate.config.setting(key);
      return sides.size() > 1 ? std::string(sides[1])
                              : setting.parameter->format(2 * setting.value);
    };
    if (changed(keys[0]) == candidate.config.text(keys[0]) || !is_in_use(candidate.config, keys[0]))
      continue;
    variants.push_back(mapped(
        keys, [&](std::string_view key) { return fmt::format("{}={}", key, changed(key)); }));
    rows.push_back({{"resource", std::string(sides[0])}, {"value", changed(keys[0])}});
  }
  const std::vector<Metrics> figures =
      mapped(rerun(candidate, variants, workers), Criteria::worst_of);
  const Style cost_style =
      std::isnan(figures[0].at(metric_named("area"))) ? Style::hidden : Style::signed_percent;
  const bool has_load = candidate.has_only_scenarios();
  Table table{"sensitivity",
              {{"resource", "Changing"},
               {"value", "To"},
               {"fps", "FPS", Style::number},
               {"fps_change", "Speed", Style::signed_percent},
               {"power_change", "Chip power", cost_style},
               {"area_change", "Area", cost_style}}};
  if (has_load)
    append(table.columns, {{"load", "Load", Style::percent},
                           {"latency_ms", "Worst, ms", Style::number},
                           {"missed_share", "Missed", Style::percent}});
  for (size_t i = 0; i < rows.size(); ++i) {
    for (const char* name : {"load", "latency_ms", "missed_share"}) {
      if (has_load) rows[i].push_back({name, value_or_none(figures[i + 1].at(metric_named(name)))});
    }
    rows[i].push_back({"fps", value_or_none(figures[i + 1].at(metric_named("fps")))});
    for (const std::string name : {"fps", "power", "area"}) {
      const size_t metric = metric_named(name);
      rows[i].push_back(
          {name + "_change", value_or_none(figures[i + 1].at(metric) / figures[0].at(metric) - 1)});
    }
    table.add_row(rows[i]);
  }
  table.sort_falling_by("fps");
  return table;
}

}  // namespace npusim
