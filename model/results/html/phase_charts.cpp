// A run's phases, such as its regions or kernels, against the machine's roofs and over time.
#include "core/containers.hpp"
#include "results/html/run_charts.hpp"

namespace npusim {
namespace {

/// How many MACs a cycle some resource allows, at so many MACs for each unit of it.
using RoofAt = std::function<double(double)>;

/// `demand_of` gives what a phase needs of the resource. The roof bends at `ridge`.
Chart roofline(std::string title, std::string intensity, const Result& result,
               const std::function<double(const Phase&)>& demand_of, double whole_demand,
               double ridge, const RoofAt& roof_at) {
  const double cores = real(result.machine.independent_cores);
  Chart::Series phases{result.phase_name, Chart::Series::Mark::points};
  for (const Phase& phase : result.phases) {
    const double macs = real(phase.macs) * cores;
    if (macs > 0 && demand_of(phase) > 0)
      phases.points.push_back({macs / demand_of(phase), macs / phase.cycles.real(), phase.name});
  }
  const Chart::Point whole{real(result.executed_macs()) * cores / std::max(whole_demand, 1.0),
                           result.mac_utilization() * real(result.machine.peak_macs_per_cycle),
                           result.workload.name};
  if (ridge == 0) ridge = whole.x;
  double least = std::min(whole.x, ridge);
  double most = std::max(whole.x, ridge);
  for (const Chart::Point& point : phases.points) {
    least = std::min(least, point.x);
    most = std::max(most, point.x);
  }
  Chart::Series roof{"Roof", Chart::Series::Mark::guide};
  constexpr double steps_an_octave = 4;
  for (int64_t step = saturate(steps_an_octave * std::log2(least / 2 / ridge));
       step <= saturate(steps_an_octave * std::log2(2 * most / ridge)); ++step) {
    const double x = ridge * std::exp2(real(step) / steps_an_octave);
    roof.points.push_back({x, roof_at(x)});
  }
  Chart chart{std::move(title),
              {std::move(intensity), true},
              {"MACs a cycle", true},
              {phases, {"Whole run", Chart::Series::Mark::points, {whole}}, roof}};
  if (phases.points.empty()) chart.series.erase(chart.series.begin());
  return chart;
}

Chart over_time(std::string title, std::string unit, const Result& result,
                const std::function<double(const Phase&)>& value_of, double limit) {
  Chart::Series used{"Used", Chart::Series::Mark::area};
  double time = 0;
  for (const Phase& phase : result.phases) {
    if (phase.cycles.zero()) continue;
    used.points.push_back({time, value_of(phase), phase.name});
    time += 1e3 * seconds(phase.cycles, result.machine.clock);
    used.points.push_back({time, value_of(phase), phase.name});
  }
  Chart chart{std::move(title), {"ms"}, {std::move(unit)}, {used}};
  if (limit > 0)
    chart.series.push_back({"Limit", Chart::Series::Mark::guide, {{0, limit}, {time, limit}}});
  return chart;
}

}  // namespace

std::vector<Chart> roofline_charts(const Result& result) {
  const MachineSummary& machine = result.machine;
  const double peak = real(machine.peak_macs_per_cycle);
  const double width = machine.external_rate / machine.clock.real();
  std::vector<Chart> charts{roofline(
      "Roofline of " + machine.external_name, "MACs for each external byte", result,
      [&](const Phase& phase) { return phase.external.real() * real(machine.independent_cores); },
      (result.ext_read + result.ext_write).real(), width > 0 ? peak / width : 0,
      [&](double intensity) { return width > 0 ? std::min(width * intensity, peak) : peak; })};
  for (size_t i = 0; i < machine.roofs.size(); ++i) {
    const Roof& roof = machine.roofs[i];
    const auto busy_in = [i](const Phase& phase) { return phase.busy.empty() ? 0 : phase.busy[i]; };
    double whole = 0;
    for (const Phase& phase : result.phases) whole += busy_in(phase);
    charts.push_back(roofline("Roofline of " + roof.unit,
                              fmt::format("MACs for each cycle that {} is busy", roof.unit), result,
                              busy_in, whole, peak, [&](double intensity) {
                                return roof.takes_turns_with_macs ? 1 / (1 / intensity + 1 / peak)
                                                                  : std::min(intensity, peak);
                              }));
  }
  return charts;
}

std::vector<Chart> charts_over_time(const Result& result) {
  if (result.phases.empty()) return {};
  const MachineSummary& machine = result.machine;
  const auto rate_in = [&](const Phase& phase) {
    return phase.carried.value_or(phase.external).real() / seconds(phase.cycles, machine.clock) /
           1e9;
  };
  return {over_time(fmt::format("Bandwidth of {} over time", machine.external_name),
                    "GB/s, reads and writes", result, rate_in, machine.external_rate / 1e9),
          over_time(
              machine.memory_name + " over time", "MiB", result,
              [](const Phase& phase) { return phase.memory.real() / kMiB; },
              machine.memory.real() / kMiB)};
}

}  // namespace npusim
