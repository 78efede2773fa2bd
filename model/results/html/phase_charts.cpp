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
  // A sole phase is the whole run.
  if (phases.points.empty() || result.phases.size() == 1) chart.series.erase(chart.series.begin());
  return chart;
}

Chart::Series over_time(const Result& result, const std::function<double(const Phase&)>& value_of) {
  Chart::Series series{"Used", Chart::Series::Mark::area};
  double time = 0;
  for (const Phase& phase : result.phases) {
    if (phase.cycles.zero()) continue;
    series.points.push_back({time, value_of(phase), phase.name});
    time += 1e3 * seconds(phase.cycles, result.machine.clock);
    series.points.push_back({time, value_of(phase), phase.name});
  }
  return series;
}

constexpr int64_t kSteps = 1000;

/// `value_in(start, end)` in each of kSteps equal parts of so many `seconds`.
Chart::Series in_steps(std::string name, double seconds,
                       const std::function<double(double, double)>& value_in) {
  Chart::Series series{std::move(name), Chart::Series::Mark::area};
  const double step = seconds / kSteps;
  for (int64_t i = 0; i < kSteps; ++i) {
    const double value = value_in(real(i) * step, real(i + 1) * step);
    const bool goes_on = i > 0 && std::abs(value - series.points.back().y) <= 1e-4 * value;
    if (!goes_on) series.points.insert(series.points.end(), 2, {1e3 * real(i) * step, value});
    series.points.back().x = 1e3 * real(i + 1) * step;
  }
  return series;
}

Chart::Axis time_axis(const Result& result) {
  return {result.overlaps_batches ? "ms from one batch to the next, at the steady rate" : "ms"};
}

void add_limit(Chart& chart, double limit, std::string name = "Limit") {
  if (limit == 0 || chart.series[0].points.empty()) return;
  const double end = chart.series[0].points.back().x;
  chart.series.push_back({std::move(name), Chart::Series::Mark::guide, {{0, limit}, {end, limit}}});
}

/// The external traffic that comes nearest to its limit. Where reads and writes have a channel
/// each, the sum of both rates would hide that one of them is full.
struct BusiestChannel {
  enum class Way { both, reads, writes };

  explicit BusiestChannel(const Result& result) : rate(result.machine.external_rate) {
    const double write_rate = result.machine.external_write_rate;
    if (write_rate == 0) return;
    way = result.ext_write.real() / write_rate > result.ext_read.real() / rate ? Way::writes
                                                                               : Way::reads;
    if (way == Way::writes) rate = write_rate;
  }

  double part_of(Amounts read_and_written) const {
    const auto [read, written] = read_and_written;
    return way == Way::both ? read + written : (way == Way::reads ? read : written);
  }
  double part_of(Bytes all, Bytes written) const {
    return part_of(Amounts{(all - written).real(), written.real()});
  }
  const char* verb() const {
    return way == Way::both ? "moved" : (way == Way::reads ? "read" : "written");
  }

  Way way = Way::both;
  double rate;
};

Chart bandwidth_chart(const Result& result) {
  const MachineSummary& machine = result.machine;
  const BusiestChannel channel(result);
  const Profile& transfers = result.statistics.traffic;
  const auto rate_between = [&](double start, double end) {
    return channel.part_of(transfers.mean_rate(start, end)) / 1e9;
  };
  // PCIe keeps no log of its transfers.
  const auto rate_in = [&](const Phase& phase) {
    return channel.part_of(phase.carried.value_or(phase.external), phase.written) /
           seconds(phase.cycles, machine.clock) / 1e9;
  };
  Chart chart{fmt::format("Bandwidth of {} over time", machine.external_name),
              time_axis(result),
              {fmt::format("GB/s {}", channel.verb())},
              {transfers.empty() ? over_time(result, rate_in)
                                 : in_steps("Used", transfers.seconds(), rate_between)}};
  add_limit(chart, channel.rate / 1e9, fmt::format("Limit, {:.4g} GB/s", channel.rate / 1e9));
  return chart;
}

}  // namespace

std::vector<Chart> roofline_charts(const Result& result) {
  if (result.phases.empty()) return {};
  const MachineSummary& machine = result.machine;
  const double peak = real(machine.peak_macs_per_cycle);
  const BusiestChannel channel(result);
  const double width = channel.rate / machine.clock.real();
  std::vector<Chart> charts{roofline(
      "Roofline of " + machine.external_name, fmt::format("MACs for each byte {}", channel.verb()),
      result,
      [&](const Phase& phase) {
        return channel.part_of(phase.external, phase.written) * real(machine.independent_cores);
      },
      channel.part_of(result.ext_read + result.ext_write, result.ext_write),
      width > 0 ? peak / width : 0,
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
  const auto memory_in = [](const Phase& phase) { return phase.memory.real() / kMiB; };
  Chart memory{machine.memory_name + " over time",
               time_axis(result),
               {"MiB"},
               {over_time(result, memory_in)}};
  add_limit(memory, machine.memory.real() / kMiB);
  return {bandwidth_chart(result), memory};
}

/// Where a step is longer than the peak's window, it shows the highest of some windows that begin
/// in it, so that bursts stay in view and the curve meets the peak.
Chart power_chart(const Result& result) {
  const Profile& energy = result.millijoules;
  const double window_ms = result.number("power.window_ms");
  const double window = window_ms / 1e3;
  const double step = energy.seconds() / kSteps;
  const auto milliwatts_of = [&](const char* name, Amounts counted) {
    return in_steps(name, energy.seconds(), [&](double start, double end) {
      if (step <= window) return (energy.mean_rate(start, end) * counted).sum();
      constexpr int64_t windows = 64;
      double most = 0;
      for (int64_t i = 0; i < windows; ++i) {
        const double from = std::min(start + step * ratio(i, windows), energy.seconds() - window);
        most = std::max(most, (energy.mean_rate(from, from + window) * counted).sum());
      }
      return most;
    });
  };
  Chart chart{step <= window ? "Power over time"
                             : fmt::format("Power over time: the highest {:g} ms in each {:.3g} ms",
                                           window_ms, 1e3 * step),
              {"ms"},
              {"mW"},
              {milliwatts_of("With DRAM", {1, 1}), milliwatts_of("Chip", {1, 0})},
              result.scenario.has_value()};
  add_limit(chart, result.number("power.peak_mw"),
            fmt::format("Peak: the highest mean over {:g} ms", window_ms));
  return chart;
}

}  // namespace npusim
