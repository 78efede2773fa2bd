#include "machines/dram_report.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"
#include "machines/common_parameters.hpp"

namespace npusim {
namespace {

std::string rate_text(double rate) { return to_text(rate / 1e9, Style::number) + " GB/s"; }

void warn_of_unused_keys(Result& result, const Config& config) {
  for (const Setting& setting : config.settings()) {
    const std::string& key = setting.parameter->key;
    const std::string_view cause = setting.is_overridden() ? overruled_by(config, key) : "";
    if (!cause.empty())
      result.warnings.push_back(
          {"setting-unused",
           fmt::format("{} does nothing while {} is {}", key, cause, quote(config.text(cause)))});
  }
}

}  // namespace

std::string describe_dram(const DdrParameters& ddr) {
  return fmt::format("{} of {}, {} at the pins", counted(ddr.channels, "channel"), ddr.device->name,
                     rate_text(ddr.pin_rate()));
}

DramReport report_dram(const DdrParameters& ddr, const DramCounts& counts, double bytes,
                       double clocks, const std::string& prefix) {
  const DramDevice& device = *ddr.device;
  const double useful = bytes / real(device.burst_bytes) * real(device.burst_clocks);
  const double all = clocks * real(ddr.channels);
  double waiting = 0;
  for (const DramCount& time : kDramTimes) waiting += counts.*time.field;
  // The last writes are answered before they reach their rows, so the pins may work past the end.
  const double shared_out = std::max(all, waiting);

  Table time{"dram_time",
             {{"use", "", Style::hidden},
              {"title", "Where the pins' time went"},
              {"share", "Share", Style::percent}}};
  const auto add = [&](std::string_view use, std::string_view title, double part) {
    time.add_row(
        {{"use", std::string(use)}, {"title", std::string(title)}, {"share", part / shared_out}});
  };
  add("data", "Bytes that the chip asked for", useful);
  add("padding", "The rest of their bursts", counts.data - useful);
  for (const DramCount& use : kDramTimes) {
    if (use.field != &DramCounts::data) add(use.name, use.meaning, counts.*use.field);
  }
  add("idle", "The chip asks for nothing", shared_out - waiting);

  const auto share = [](double part, double whole) { return whole > 0 ? part / whole : 0; };
  const double efficiency = share(useful, all);
  const double hits = share(counts.row_hits, counts.row_hits + counts.activates);
  return {{{{prefix + "summary", "DRAM", Style::text},
            fmt::format("{}, or {} of the pins' peak; {} while the chip waits for it",
                        rate_text(efficiency * ddr.pin_rate()), to_text(efficiency, Style::percent),
                        to_text(share(useful, waiting), Style::percent))},
           {{prefix + "row_hit_rate", "Row hits", Style::percent}, hits},
           datum(prefix + "device", device.name),
           datum(prefix + "channels", ddr.channels),
           datum(prefix + "peak_bytes_per_second", ddr.pin_rate()),
           datum(prefix + "bytes_per_second", efficiency * ddr.pin_rate()),
           datum(prefix + "efficiency", efficiency),
           datum(prefix + "busy_efficiency", share(useful, waiting)),
           datum(prefix + "bursts", saturate(counts.data) / device.burst_clocks),
           datum(prefix + "activates", saturate(counts.activates))},
          time,
          efficiency};
}

void add_dram(Result& result, const Config& config, const DdrParameters& ddr) {
  warn_of_unused_keys(result, config);
  if (!ddr.device) return;
  DramCounts counts;
  const auto read = [&](const DramCount& count) {
    counts.*count.field = result.statistics.number(fmt::format("memory.{}", count.name));
  };
  for (const DramCount& count : kDramTimes) read(count);
  for (const DramCount& count : kDramEvents) read(count);
  read(kOthersBehind);
  const double bytes = (result.ext_read + result.ext_write).real();
  assert_law(bytes <= ddr.pin_rate() * result.latency_seconds(),
             "{} bytes crossed the pins in {} cycles", bytes, result.cycles.count());
  DramReport report =
      report_dram(ddr, counts, bytes, result.latency_seconds() / ddr.device->period, "dram.");
  append(result.figures, report.figures);
  result.tables.push_back(std::move(report.time));
  result.machine.external_rate = ddr.pin_rate();
  result.machine.external_write_rate = 0;
  result.machine.dram_capacity =
      Bytes(ddr.device->page_bytes()) * ddr.device->row.values * ddr.device->banks() * ddr.channels;
  // A refresh delays a master by less than one refresh interval, so four mean a real backlog.
  if (counts.others_behind > real(4 * ddr.device->refi) && ddr.background > 0)
    result.warnings.push_back(
        {"others-behind",
         fmt::format("while the chip uses the DRAM, other masters do not get their {}, and fall {} "
                     "us behind",
                     config.text("ddr.background"),
                     to_text(1e6 * counts.others_behind * ddr.device->period, Style::number)),
         "", "add channels, or use a faster device"});
}

}  // namespace npusim
