// A sweep's CSV. The finished file, a shard and the journal of a running sweep all have this form.
#pragma once

#include <array>

#include "results/result.hpp"

namespace npusim {

/// A number in each row that ran, where its machine has it.
struct Metric {
  std::string_view column;
  std::string_view key;  ///< In a Result.
  std::string_view short_name;
};
constexpr std::array<Metric, 13> kMetrics{
    {{"cycles", "cycles", ""},
     {"latency_ms", "latency_ms", "latency"},
     {"fps", "fps", ""},
     {"mac_utilization", "mac_utilization", "utilization"},
     {"ext_read_bytes", "traffic.ext_read_bytes", ""},
     {"ext_write_bytes", "traffic.ext_write_bytes", ""},
     {"power_mw", "power.average_mw", "power"},
     {"energy_mj", "power.energy_mj_per_frame", "energy"},
     {"fps_per_watt", "power.fps_per_watt", ""},
     {"area_mm2", "area.total_mm2", "area"},
     {"peak_macs_per_cycle", "machine.peak_macs_per_cycle", ""},
     {"contexts", "allocation.contexts", ""},
     {"ii", "ii", ""}}};

/// By any of its names. Refuses an unknown one.
size_t metric_named(std::string_view name);

/// NaN where there is none.
using Metrics = std::array<double, kMetrics.size()>;
Metrics metrics_of(const Result& result);

struct SweepRow {
  std::vector<std::string> values;  ///< Of the varied keys.
  std::string workload;
  std::string status;  ///< "ok", or why it did not run.
  Metrics metrics = no_metrics();
  std::string bound = "";  ///< The largest part of the breakdown.
  std::string scope = "";
  std::string config = "";
  int64_t point = 0;
  std::string sweep = "";  ///< The format's version, a fingerprint of the inputs, and the counts of
                           ///< points and workloads.

  static Metrics no_metrics();
};

std::string sweep_id(const std::string& fingerprint, int64_t points, int64_t workloads);
/// The counts of points and workloads. Refuses an id of another version.
std::pair<int64_t, int64_t> counts_in(const std::string& id);

/// Each is one line, with its newline.
std::string sweep_header(const std::vector<std::string>& keys);
std::string to_line(const SweepRow& row);
std::vector<std::string> keys_in_header(std::string_view line);
SweepRow parse_sweep_row(std::string_view line, size_t keys);

}  // namespace npusim
