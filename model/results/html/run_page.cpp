#include "core/containers.hpp"
#include "core/errors.hpp"
#include "results/html/page.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

using Mark = Chart::Series::Mark;

Chart breakdown_chart(const Result& result) {
  Chart::Series bars{"", Mark::bars};
  for (const auto& [name, cycles] : result.breakdown)
    bars.points.push_back({100 * cycles.real() / result.cycles.real(), 0, name});
  return {"Where the cycles went", {"% of all cycles"}, {}, {bars}};
}

Chart roofline_chart(const Result& result) {
  const MachineSummary& machine = result.machine;
  const double peak = real(machine.peak_macs_per_cycle);
  Chart::Series phases{result.phase_name, Mark::points};
  for (const Phase& phase : result.phases) {
    if (phase.macs > 0 && !phase.external.zero())
      phases.points.push_back({real(phase.macs) / phase.external.real(),
                               real(phase.macs) / phase.cycles.real(), phase.name});
  }
  const double macs = real(result.executed_macs()) * real(machine.independent_cores);
  const Chart::Point whole{macs / std::max((result.ext_read + result.ext_write).real(), 1.0),
                           result.mac_utilization() * peak, result.workload.name};
  const double width = machine.external_rate / machine.clock.real();
  const double ridge = width > 0 ? peak / width : whole.x;
  double least = std::min(whole.x, ridge);
  double most = std::max(whole.x, ridge);
  for (const Chart::Point& point : phases.points) {
    least = std::min(least, point.x);
    most = std::max(most, point.x);
  }
  const Chart::Series roof{
      "Roof",
      Mark::guide,
      {{least / 2, width > 0 ? width * least / 2 : peak}, {ridge, peak}, {2 * most, peak}}};
  Chart chart{"Roofline",
              {"MACs for each external byte", true},
              {"MACs a cycle", true},
              {phases, {"Whole run", Mark::points, {whole}}, roof}};
  if (phases.points.empty()) chart.series.erase(chart.series.begin());
  return chart;
}

Chart memory_chart(const Result& result) {
  Chart::Series used{"In use", Mark::area};
  double time = 0;
  for (const Phase& phase : result.phases) {
    used.points.push_back({time, phase.memory.real() / kMiB, phase.name});
    time += 1e3 * seconds(phase.cycles, result.machine.clock);
    used.points.push_back({time, phase.memory.real() / kMiB, phase.name});
  }
  const double size = result.machine.memory.real() / kMiB;
  return {result.machine.memory_name + " over time",
          {"ms"},
          {"MiB"},
          {used, {"Size", Mark::guide, {{0, size}, {time, size}}}}};
}

/// A scenario's jobs on their cores, from its table of them.
Chart schedule_chart(const Result& result) {
  const Table& stints = *std::find_if(result.tables.begin(), result.tables.end(),
                                      [](const Table& table) { return table.key == "schedule"; });
  Chart chart{"Schedule", {"ms", false, {}, 1e3 * result.latency_seconds()}, {}, {}, true};
  std::map<Value, size_t> series_of;
  for (size_t row = 0; row < result.layers.rows.size(); ++row) {
    series_of[result.layers.at(row, "name")] = row;
    chart.series.push_back({std::get<std::string>(result.layers.at(row, "name")), Mark::spans});
  }
  for (size_t row = 0; row < stints.rows.size(); ++row) {
    const auto number = [&](std::string_view column) {
      return number_in(stints.at(row, column)).value_or(0);
    };
    Chart::Series& series = chart.series[series_of.at(stints.at(row, "stream"))];
    series.points.push_back({number("start_ms"), number("core"),
                             fmt::format("{} #{}{}", series.name, number("job"),
                                         stints.at(row, "late") == Value(true) ? ", late" : ""),
                             number("end_ms")});
    while (real(count_of(chart.y.categories)) <= number("core"))
      chart.y.categories.push_back(fmt::format("Core {}", chart.y.categories.size()));
  }
  return chart;
}

Table config_table(const Result& result) {
  Table table{"config", {{"key", "Key"}, {"value", "Value"}, {"origin", "Origin"}}};
  for (const ConfigEntry& entry : result.config)
    table.add_row({{"key", entry.key}, {"value", entry.text}, {"origin", entry.origin}});
  return table;
}

std::string title_of(std::string key) {
  std::replace(key.begin(), key.end(), '_', ' ');
  key[0] = static_cast<char>(std::toupper(key[0]));
  return key;
}

void add_scenario(Page& page, const Result& result, const ScenarioSummary& scenario) {
  std::vector<Figure> figures{{{"", "Worst latency, ms", Style::number}, scenario.worst_latency_ms},
                              {{"", "FPS at full load", Style::number}, result.fps}};
  append(figures, result.figures);
  page.add_figures(figures);
  page.add_table("Streams", result.layers);
  page.add_chart(schedule_chart(result));
  page.add_chart(breakdown_chart(result));
}

void add_workload(Page& page, const Result& result) {
  std::vector<Figure> figures{
      {{"", result.workload.independent ? "Sum of latencies, ms" : "Latency, ms", Style::number},
       1e3 * result.latency_seconds()},
      {{"", "FPS", result.workload.independent ? Style::hidden : Style::number}, result.fps},
      {{"", "MAC utilization", Style::percent}, result.mac_utilization()},
      {{"", "External traffic", Style::bytes}, (result.ext_read + result.ext_write).count()}};
  if (!result.headline.empty()) {
    figures.erase(figures.begin(), figures.begin() + 2);
    figures.insert(figures.begin(), result.headline.begin(), result.headline.end());
  }
  append(figures, result.interval_figures());
  append(figures, result.figures);
  page.add_figures(figures);
  page.add_chart(breakdown_chart(result));
  if (result.workload.macs > result.host_macs) page.add_chart(roofline_chart(result));
  if (!result.phases.empty()) page.add_chart(memory_chart(result));
  page.add_table("Layers", result.layers);
}

}  // namespace

std::string to_html(const Result& result) {
  const std::string scope = result.scope.empty() ? "" : ", " + result.scope;
  Page page(fmt::format("{} on {}{}", result.workload.name, result.machine.name, scope));
  const std::string work =
      result.scenario ? result.scenario->description
                      : fmt::format("{} MACs, batch {}, {}", with_commas(result.workload.macs),
                                    result.workload.batch, result.workload.precision);
  page.add_text(fmt::format("{}. {}.", work, result.machine.description));
  if (!result.machine.accuracy.empty()) page.add_text("Accuracy: " + result.machine.accuracy + '.');
  result.scenario ? add_scenario(page, result, *result.scenario) : add_workload(page, result);
  for (const Table& table : result.tables) page.add_table(title_of(table.key), table);
  page.add_table("Operators", result.operators);
  page.add_table("Config", config_table(result));
  for (const Diagnostic& warning : result.warnings)
    page.add_text("Warning: " + warning.text() + '.');
  for (const std::string& note : result.notes) page.add_text(note);
  return page.html();
}

}  // namespace npusim
