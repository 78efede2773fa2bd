#pragma once

#include "explore/sweep/criteria.hpp"
#include "explore/sweep/journal.hpp"

namespace npusim {

/// A config with one value of each varied key, over all workloads.
struct Design {
  int64_t number = 0;
  Metrics worst{};
  bool meets = false;
  std::string why_not_compared = "";  ///< See `Criteria::why_not_compared`.
  bool is_infeasible = false;

  /// It ran, it can be built, and its figures can be set against those of others.
  bool is_compared() const {
    return !std::isnan(worst[0]) && why_not_compared.empty() && !is_infeasible;
  }
};

struct Analysis {
  explicit Analysis(Criteria asked) : criteria(std::move(asked)) {}

  /// As they were asked for, without the default goals that not all ranked designs have figures
  /// for.
  Criteria criteria;
  std::vector<std::string> keys;
  std::vector<std::string> workloads;
  std::vector<std::string> configs;
  std::vector<Design> designs;
  /// The designs that meet the criteria, best first, and their Pareto front by rising speed.
  std::vector<int64_t> ranking;
  std::vector<int64_t> front;
  std::vector<int64_t> not_compared;
  /// The designs that would be better than the best, but hold in too few members.
  int64_t without_margin = 0;
  /// Where no design meets the criteria, the one that comes nearest.
  std::optional<int64_t> nearest_miss;
  /// The winner under `Criteria::with_other_power`, if that is a different design.
  std::optional<int64_t> winner_by_other_power;
  std::string occupancy_note;
  int64_t too_slow = 0;
  int64_t infeasible = 0;
  std::string first_infeasible;
  int64_t failed = 0;
  std::string first_failure;
  int64_t warned = 0;
  std::string first_warning;
  std::vector<Diagnostic> diagnostics;  ///< Those of all rows, each once.
  bool chip_only = false;
  bool has_power = false;
  bool has_scenarios = false;
  bool has_plain_workloads = false;
  std::optional<double> power_rate;  ///< The FPS that power is for, unless it is full speed.

  /// The metric for a design's size: its area with the DDR interface, or else the first of its area
  /// and its MAC units that all designs have.
  size_t size_metric = 0;

  bool has_area() const { return size_metric != metric_named("peak_macs_per_cycle"); }
};

/// The best design and its rivals: so many of the ranking, and of the better designs that miss a
/// constraint by least.
std::vector<int64_t> contenders_of(const Analysis& analysis, size_t most_of_a_kind);

/// A row's figures, with the timed share that rows of earlier releases only imply.
Metrics figures_in(const SweepRow& row);

/// Whether a design keeps to `Criteria::margins`.
using MarginTest = std::function<bool(int64_t design)>;

/// `keeps_margins` is asked of the ranking's designs, from the best on, until one passes.
Analysis analyse(const Journal& journal, const Criteria& criteria,
                 const MarginTest& keeps_margins = nullptr);

/// The power that the Pareto front weighs: with DRAM, unless rows of release 0.1.0 lack that.
size_t power_metric_of(const Analysis& analysis);

}  // namespace npusim
