// A sweep's CSV. The finished file, a shard and the journal of a running sweep all have this form.
#pragma once

#include <array>

#include "config/units.hpp"
#include "results/result.hpp"

namespace npusim {

/// A numeric column of the CSV. It is empty where the point did not run, or its machine has no such
/// figure.
struct Metric {
  /// The unit of its column.
  enum class Unit {
    plain,
    milliseconds,
    share,
    bytes,
    milliwatts,
    millijoules,
    square_millimetres
  };

  std::string_view column;
  std::string_view key;  ///< The figure's key in a Result.
  std::string_view short_name = "";
  Unit unit = Unit::plain;
};
constexpr std::array<Metric, 29> kMetrics{
    {{"cycles", "cycles"},
     {"latency_ms", "latency_ms", "latency", Metric::Unit::milliseconds},
     {"fps", "fps"},
     {"mac_utilization", "mac_utilization", "utilization", Metric::Unit::share},
     {"ext_read_bytes", "traffic.ext_read_bytes", "", Metric::Unit::bytes},
     {"ext_write_bytes", "traffic.ext_write_bytes", "", Metric::Unit::bytes},
     {"power_mw", "power.average_mw", "power", Metric::Unit::milliwatts},
     {"energy_mj", "power.energy_mj_per_frame", "energy", Metric::Unit::millijoules},
     {"fps_per_watt", "power.fps_per_watt"},
     {"area_mm2", "area.total_mm2", "area", Metric::Unit::square_millimetres},
     {"peak_macs_per_cycle", "machine.peak_macs_per_cycle"},
     {"contexts", "allocation.contexts"},
     {"ii", "ii"},
     {"total_power_mw", "power.total_mw", "total_power", Metric::Unit::milliwatts},
     {"pe_occupancy", "pe_occupancy", "occupancy", Metric::Unit::share},
     {"spill_bytes", "memory.spill_bytes", "spill", Metric::Unit::bytes},
     {"load", "load", "", Metric::Unit::share},
     {"missed", "missed"},
     {"missed_share", "missed_share", "", Metric::Unit::share},
     {"tokens_per_s", "llm.tokens_per_s"},
     {"ttft_ms", "llm.ttft_ms", "ttft", Metric::Unit::milliseconds},
     {"energy_mj_per_token", "llm.energy_mj_per_token", "energy_per_token",
      Metric::Unit::millijoules},
     {"dram_bytes", "llm.dram_bytes", "", Metric::Unit::bytes},
     {"timed_mac_share", "timed_mac_share", "", Metric::Unit::share},
     {"whole_period", "whole_period"},
     {"peak_power_mw", "power.peak_mw", "peak_power", Metric::Unit::milliwatts},
     {"total_area_mm2", "area.with_ddr_interface_mm2", "total_area",
      Metric::Unit::square_millimetres},
     {"slowed", "power.is_slowed"},
     {"real_time_factor", "llm.real_time_factor"}}};
/// How many metrics releases 0.1.0 and 0.2.0 had. Later ones come after all of a release's columns,
/// so that none of those moves.
constexpr size_t kFirstMetrics = 13;
constexpr size_t kSecondMetrics = 23;

/// The index in kMetrics of a column, a key or a short name. Refuses an unknown name.
size_t metric_named(std::string_view name);

/// NaN where there is none. True is 1, and false 0.
using Metrics = std::array<double, kMetrics.size()>;
Metrics metrics_of(const Result& result);

/// The columns that differ from sweep to sweep.
struct SweepLayout {
  std::vector<std::string> keys;  ///< The varied keys.
  /// Before `check`: the machines' breakdowns, and varied values that have a unit as plain numbers.
  std::vector<std::string> extras = {};

  friend bool operator==(const SweepLayout& a, const SweepLayout& b) {
    return a.keys == b.keys && a.extras == b.extras;
  }
};

/// The extra column for a key that has this unit, such as "ocm.size_bytes", or "" where it needs
/// none.
std::string plain_number_column(const std::string& key, Unit unit);
bool is_plain_number_column(const std::string& column, const std::string& key);

struct SweepRow {
  std::vector<std::string> values;  ///< Of the varied keys.
  std::string workload;
  /// "ok", or why the point failed. One that is infeasible, or too slow for --fps, still has its
  /// figures.
  std::string status;
  Metrics metrics = no_metrics();
  std::string bound = "";  ///< The largest part of the breakdown.
  std::string scope = "";
  std::string warning = "";  ///< The warnings and notices, for people.
  std::string config = "";
  int64_t point = 0;
  std::string sweep = "";  ///< See `sweep_id`.

  std::string failure = "";  ///< The kind of failure, as a TaskResult has it.
  /// The version that wrote the row. Empty in rows of the first release.
  std::string release = "";

  std::vector<double> extras = {};  ///< NaN where there is none.
  /// A fingerprint of all other cells. Empty in rows of the first release.
  std::string check = "";
  std::string diagnostics = "";  ///< What `warning` says, as JSON.

  /// Fills `warning` and `diagnostics`.
  void set_diagnostics(const std::vector<Diagnostic>& all);
  /// Where only `warning` is filled, as in rows of earlier releases, that is one warning.
  std::vector<Diagnostic> all_diagnostics() const;
  bool is_ok() const { return status == "ok"; }
  bool is_infeasible() const { return failure == kInfeasible; }
  bool has_figures() const { return !std::isnan(metrics[0]); }
  static Metrics no_metrics();
};

/// The size of a sweep's grid.
struct SweepSize {
  int64_t points = 0;
  int64_t workloads = 0;
  /// Only some of the points have rows, which are numbered in the order of the search.
  bool is_a_search = false;
};

/// Holds the format's version too.
std::string sweep_id(const std::string& fingerprint, const SweepSize& size);
/// Refuses an id of another version.
SweepSize size_in(const std::string& id);

/// Each is one line, with its newline.
std::string sweep_header(const SweepLayout& layout);
std::string to_line(const SweepRow& row);
/// The fingerprint of a row's cells. It differs from `row.check` if the row was edited.
std::string check_of(SweepRow row);

/// Reads rows by their header's names, so that a file may have been through a spreadsheet, or lack
/// figures that were added later. Columns that it does not know count as varied keys.
class SweepColumns {
 public:
  /// Nothing if the line is no sweep's header.
  static std::optional<SweepColumns> of_header(std::string_view line);

  const SweepLayout& layout() const { return layout_; }
  /// Nothing for a blank row.
  std::optional<SweepRow> parse(std::string_view line) const;

 private:
  char separator_ = ',';
  std::vector<std::string> names_;
  SweepLayout layout_;
};

}  // namespace npusim
