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
  std::string warning = "";
  std::string config = "";
  int64_t point = 0;
  std::string sweep = "";  ///< The format's version, a fingerprint of the inputs, and the counts of
                           ///< points and workloads.

  std::string failure = "";  ///< The kind of failure, as a TaskResult has it.
  std::string release = "";  ///< Of the program that wrote it. The first release left that out.

  static Metrics no_metrics();
};

std::string sweep_id(const std::string& fingerprint, int64_t points, int64_t workloads);
/// The counts of points and workloads. Refuses an id of another version.
std::pair<int64_t, int64_t> counts_in(const std::string& id);

/// Each is one line, with its newline.
std::string sweep_header(const std::vector<std::string>& keys);
std::string to_line(const SweepRow& row);

/// Reads rows by their header's names, so that a file may have been through a spreadsheet, or lack
/// figures that were added later. Columns that it does not know count as varied keys.
class SweepColumns {
 public:
  /// Nothing if the line is no sweep's header.
  static std::optional<SweepColumns> of_header(std::string_view line);

  const std::vector<std::string>& keys() const { return keys_; }
  /// Nothing for a blank row.
  std::optional<SweepRow> parse(std::string_view line) const;

 private:
  char separator_ = ',';
  std::vector<std::string> names_;
  std::vector<std::string> keys_;
};

}  // namespace npusim
