// What `validate` checks, as read from a list of suites.
#pragma once

#include "accuracy/dram_patterns.hpp"
#include "accuracy/hidden_chips.hpp"

namespace npusim {

/// Limits on the errors of one kind of figure, by statistic.
using Tolerances = std::map<std::string, double>;

/// A group of published figures that share one `use`, as reports/validation.yaml lists them.
struct Suite {
  std::string title;
  std::string use;  ///< "fitted", "cross-validated", "tested" or "derived".
  std::string note;
  Tolerances tolerances;
  std::map<std::string, Tolerances> tolerances_by_kind;  ///< Replaces `tolerances` for a kind.
  std::vector<Measurement> measurements;
  std::string file = "";  ///< The table or the report that they come from.
  /// In a suite of DRAM patterns, the one behind each measurement.
  std::vector<DramPattern> patterns = {};
  /// In a suite of real silicon, which needs no simulation: the prediction of each measurement.
  std::vector<double> worked_out = {};
  /// Set in a suite that tests calibration, which makes its own measurements.
  std::optional<HiddenChips> hidden_chips = std::nullopt;
  std::optional<int64_t> listed =
      std::nullopt;  ///< A report for people lists only so many, the worst.

  bool runs_workloads() const { return patterns.empty() && worked_out.empty() && !hidden_chips; }
};

/// The kind of the figures that are right or wrong, and have no error in percent.
constexpr std::string_view kCalls = "one context or several";

/// The kind of figure under which the summary lists a measurement.
std::string kind_of(const Measurement& measurement);

std::vector<Suite> read_suites(const std::string& index);
/// Every file that validating the suites would read.
std::vector<std::string> files_of(const std::vector<Suite>& suites);

}  // namespace npusim
