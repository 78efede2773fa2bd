#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/diagnostic.hpp"
#include "core/trust.hpp"
#include "results/statistics.hpp"

namespace npusim {

/// The schema version of result files. Fields may be added within a version, but never renamed or
/// removed.
constexpr int64_t kResultSchema = 1;

std::string_view version();

/// As in "604 to 1,140".
std::string to_text(const Interval& interval);

/// A unit beside the MACs whose speed can bound a run.
struct Roof {
  std::string unit;  ///< As in "the ALU".
  bool takes_turns_with_macs = false;
};

struct MachineSummary {
  std::string name;
  std::string kind;
  Hertz clock;
  int64_t peak_macs_per_cycle = 0;
  std::string description;
  std::string accuracy;  ///< What the model has been held against.

  /// The fields from here on are mainly for the charts.
  double external_rate = 0;  ///< Bytes a second, or 0 where nothing limits it.
  /// Set where writes have a channel of their own. `external_rate` is then that of reads alone.
  double external_write_rate = 0;
  int64_t independent_cores = 1;
  std::string memory_name = "";
  Bytes memory{};
  std::string external_name = "DDR";
  std::vector<Roof> roofs = {};
  Bytes dram_capacity{};  ///< Of all channels, or 0 without a DRAM device.
};

struct WorkloadSummary {
  std::string name;
  int64_t batch = 1;
  int64_t macs = 0;
  std::string hash;
  bool independent = false;
  std::string precision;
  int64_t kernels = 0;  ///< The number of kernels, if they are independent.
  /// A request to a language model. A frame is then one sequence's request.
  bool is_a_request = false;
  /// As in "4-bit weights in groups of 128", or "" where the precision says it all.
  std::string weight_formats = "";

  /// The precision and the weights' formats, for a header.
  std::string number_formats() const {
    return weight_formats.empty() ? precision : precision + ", " + weight_formats;
  }
};

struct ScenarioSummary {
  std::string description;
  double worst_latency_ms = 0;
};

struct ConfigEntry {
  std::string key;
  Value value;  ///< In base units.
  std::string origin;
  std::string text;
};

/// An interval of the run, such as a region, a kernel or a context, for the charts.
struct Phase {
  std::string name;
  Cycles cycles;
  int64_t macs = 0;
  Bytes external;  ///< The external traffic that the phase needs, whenever it is moved.
  Bytes memory;
  std::vector<double> busy = {};  ///< Cycles, for each of the machine's roofs.
  /// The external bytes that moved while it ran, where some are fetched ahead for later phases.
  /// Only for a machine without `Statistics::traffic`.
  std::optional<Bytes> carried = std::nullopt;
  Bytes written{};  ///< The part of those bytes that is writes, where these have their own channel.
};

/// One run of one of a workload's blocks.
struct BlockRun {
  CycleCounts breakdown;
  Bytes ext_read;
  std::optional<double> millijoules = std::nullopt;  ///< Of one batch, with DRAM and leakage.
};

/// The diagnostic kind of `Result::shortfall`.
constexpr const char* kTooSlow = "too-slow";
/// The kind of the warning that a chip could be simulated, but not built.
constexpr const char* kInfeasible = "infeasible";

/// Where less of a network than this was timed, its FPS gets no interval and wins no sweep.
constexpr double kLeastTimedShare = 0.9;

/// What one simulation found. The writers know no machine: what is special to one is in `figures`
/// and `tables`.
struct Result {
  MachineSummary machine;
  WorkloadSummary workload;
  /// Set for a scenario. Then `cycles`, the MACs and the traffic are those of all its jobs, `fps`
  /// is the most that the chip could take of its frames, and `layers` holds its streams.
  std::optional<ScenarioSummary> scenario;
  std::vector<ConfigEntry> config;

  Cycles cycles;
  double fps = 0;
  bool overlaps_batches = false;  ///< They then follow each other more closely than their latency.
  Doubts doubts;
  /// Meant to hold the real chip's FPS four times in five. Set where the config has a spread or its
  /// ensemble was run, and enough of the network was timed.
  std::optional<Interval> fps_interval;
  // From the ensemble alone.
  std::optional<Interval> total_power_interval;
  std::optional<Interval> tokens_interval;
  std::optional<double> deadline_chance;  ///< The share of members in which no job is late.
  std::string scope;                      ///< Qualifies the headline, as in "chip only".
  int64_t host_macs = 0;                  ///< MACs that the chip leaves to the host.
  int64_t masked_macs = 0;    ///< MACs that the chip skips, as a causal mask hides their scores.
  int64_t skipped_zeros = 0;  ///< And those that it skips as their weights are zero.
  CycleCounts breakdown;      ///< Partitions `cycles`.
  /// Categories of the breakdown, each with the parts that add up to it.
  std::map<std::string, CycleCounts> parts;
  CycleCounts units;  ///< Each unit's busy time. The times may overlap.
  Bytes ext_read;
  Bytes ext_write;

  std::map<int64_t, BlockRun> blocks;  ///< Keyed by block number.
  /// For a language model, what its report opens with in place of the latency and the FPS.
  std::vector<Figure> headline;
  std::vector<Figure> figures;
  Table layers;
  int64_t hardware_layers = 0;      ///< Rows of `layers` that are work on the chip.
  bool always_with_layers = false;  ///< The text shows `layers` even without --layers.
  /// Each operator's share of `cycles`. It has no rows on a machine whose layers all work at once.
  Table operators;
  std::vector<Table> tables;
  std::string phase_name;
  std::vector<Phase> phases;
  std::vector<std::string> notes;
  std::vector<Diagnostic> warnings;  ///< For standard error, and in the JSON.
  /// From reading the workloads. Standard error had them then, so they are kept apart from
  /// `warnings`.
  std::vector<Diagnostic> notices;
  /// Set where the chip is slower than the rate that its config asks for.
  std::optional<Diagnostic> shortfall;
  /// The energy on the chip and outside it, over one period. Empty where a machine has no power.
  Profile millijoules;
  Statistics statistics;  ///< All that the hardware counted, summed over the jobs.

  double latency_seconds() const { return seconds(cycles, machine.clock); }
  /// Of a batch's traffic, with batches back to back.
  double rate_of(Bytes bytes) const {
    return bytes.real() / (overlaps_batches ? real(workload.batch) / fps : latency_seconds());
  }
  int64_t executed_macs() const { return workload.macs - host_macs - masked_macs - skipped_zeros; }
  double mac_utilization() const;
  /// The figure `timed_mac_share`, or 1 where nothing is left to a host.
  double timed_share() const;
  /// The warnings, and then the notices.
  std::vector<Diagnostic> diagnostics() const;
  /// The intervals for people, with what widens them.
  std::vector<Figure> interval_figures() const;
  Cycles category(std::string_view name) const;
  /// One of `tables`, or null.
  const Table* table(std::string_view key) const;

  /// Every single value of the result, in the order of the JSON.
  std::vector<Figure> all_figures() const;
  /// One of `all_figures()`, by key. Refuses an unknown key.
  double number(std::string_view key) const { return number_among(all_figures(), key); }
  /// The same, for a caller that wants many and so keeps `all_figures()`.
  double number_among(const std::vector<Figure>& all, std::string_view key) const;
};

}  // namespace npusim
