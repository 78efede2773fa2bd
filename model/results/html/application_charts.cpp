// What is special to a scenario, and to a language model's request.
#include "core/containers.hpp"
#include "results/html/run_charts.hpp"

namespace npusim {
namespace {

Chart schedule_chart(const Result& result) {
  const Table& stints = *result.table("schedule");
  Chart chart{"Schedule", {"ms"}, {}, {}, true};
  chart.x.end = 1e3 * result.latency_seconds();
  std::map<Value, size_t> series_of;
  for (size_t row = 0; row < result.layers.rows.size(); ++row) {
    series_of[result.layers.at(row, "name")] = row;
    chart.series.push_back({result.layers.text(row, "name"), Chart::Series::Mark::spans});
  }
  for (size_t row = 0; row < stints.rows.size(); ++row) {
    Chart::Series& series = chart.series[series_of.at(stints.at(row, "stream"))];
    const double core = stints.number(row, "core");
    series.points.push_back({stints.number(row, "start_ms"), core,
                             fmt::format("{} #{}{}", series.name, stints.number(row, "job"),
                                         stints.at(row, "late") == Value(true) ? ", late" : ""),
                             stints.number(row, "end_ms")});
    while (real(count_of(chart.y.categories)) <= core)
      chart.y.categories.push_back(fmt::format("Core {}", chart.y.categories.size()));
  }
  return chart;
}

/// A bar for each stream and column. `columns` pairs a key with its name in the legend.
Chart stream_chart(std::string title, std::string unit, const Table& streams, double scale,
                   const std::vector<std::pair<const char*, const char*>>& columns) {
  Chart chart{std::move(title), {std::move(unit)}, {}};
  for (size_t row = 0; row < streams.rows.size(); ++row)
    chart.y.categories.push_back(streams.text(row, "name"));
  for (const auto& [key, name] : columns) {
    chart.series.push_back({name, Chart::Series::Mark::bars});
    for (int64_t row = 0; row < count_of(streams.rows); ++row)
      chart.series.back().points.push_back({scale * streams.number(row, key), real(row)});
  }
  return chart;
}

/// Prefill and decoding differ too much in length to share an axis of time.
Chart phase_breakdown_chart(const Result& result) {
  const Table& phases = *result.table("phases");
  Chart chart{"Where each phase's cycles went", {"% of the phase"}, {}};
  chart.x.end = 100;
  for (const auto& [name, cycles] : result.breakdown)
    chart.series.push_back({name, Chart::Series::Mark::stacks});
  for (int64_t row = 0; row < count_of(phases.rows); ++row) {
    chart.y.categories.push_back(phases.text(row, "title"));
    const std::string prefix = fmt::format("llm.{}.", phases.text(row, "phase"));
    for (Chart::Series& series : chart.series)
      series.points.push_back({100 * result.number(prefix + "breakdown." + series.name) /
                                   result.number(prefix + "cycles"),
                               real(row)});
  }
  return chart;
}

/// The simulated steps of one phase, or nothing where it has only one.
std::optional<Chart> step_chart(const Result& result, std::string_view phase, std::string title) {
  const Table& steps = *result.table("steps");
  const double sequences = real(result.workload.batch * result.machine.independent_cores);
  Chart chart{std::move(title), {"Keys in the cache"}, {"Tokens/s"}};
  Chart::Series rates{"Simulated steps", Chart::Series::Mark::line};
  for (size_t row = 0; row < steps.rows.size(); ++row) {
    if (steps.text(row, "phase") != phase) continue;
    rates.points.push_back(
        {steps.number(row, "keys"),
         1e3 * sequences * steps.number(row, "tokens") / steps.number(row, "ms")});
    chart.x.ticks.emplace_back(rates.points.back().x, to_text(steps.at(row, "keys"), Style::count));
  }
  if (rates.points.size() < 2) return std::nullopt;
  chart.series = {rates};
  if (phase != "decode") return chart;
  const double limit = result.number("llm.limit_tokens_per_s");
  chart.series.push_back({"DDR's limit at the first step",
                          Chart::Series::Mark::guide,
                          {{rates.points[0].x, limit}, {rates.points.back().x, limit}}});
  return chart;
}

}  // namespace

std::vector<Chart> scenario_charts(const Result& result) {
  std::vector<Chart> charts{schedule_chart(result)};
  if (result.table("energy") != nullptr) {
    charts.push_back(power_chart(result));
    charts[1].x.end = charts[0].x.end =
        std::max(charts[0].x.end, 1e3 * result.millijoules.seconds());
  }
  append(charts, {stream_chart("Latency against the deadline", "ms", result.layers, 1,
                               {{"mean_latency_ms", "Mean"},
                                {"worst_latency_ms", "Worst"},
                                {"deadline_ms", "Deadline"}}),
                  stream_chart("Load by stream", "% of the chip's time", result.layers, 100,
                               {{"load", "Load"}}),
                  breakdown_chart(result)});
  return charts;
}

std::vector<Chart> language_model_charts(const Result& result) {
  const Table& phases = *result.table("phases");
  Chart request{"The request's time", {"ms"}, {}};
  request.series = {{"Time", Chart::Series::Mark::bars}};
  for (int64_t row = 0; row < count_of(phases.rows); ++row) {
    // The table has only the first decoding step.
    const bool decodes = phases.text(row, "phase") == "decode";
    request.y.categories.push_back(decodes ? "Decoding" : phases.text(row, "title"));
    request.series[0].points.push_back(
        {decodes ? 1e3 * result.latency_seconds() - result.number("llm.ttft_ms")
                 : phases.number(row, "ms"),
         real(row)});
  }
  std::vector<Chart> charts{request, phase_breakdown_chart(result)};
  for (const auto& [phase, title] : {std::pair("prefill", "Prefill as the cache grows"),
                                     std::pair("decode", "Decoding as the cache grows")}) {
    if (auto chart = step_chart(result, phase, title)) charts.push_back(std::move(*chart));
  }
  return charts;
}

}  // namespace npusim
