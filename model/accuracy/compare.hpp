#pragma once

#include <string>
#include <vector>

#include "config/config.hpp"
#include "formats/post_iss/post_iss_report.hpp"
#include "results/result.hpp"

namespace npusim {

/// A run beside a vendor's report.
struct Comparison {
  /// Columns: figure, reported, simulated, error, within_rounding. Values are in base units.
  Table rows;
  /// Includes warnings that the report is of other hardware or another network.
  std::vector<Diagnostic> warnings;
};

/// Refuses a config that is not a GPNPU.
void require_comparable(const Config& config);
Comparison compare(const Config& config, const Result& result, const PostIssReport& report);

std::string to_text(const Comparison& comparison, const Result& result);
std::string to_json(const Comparison& comparison, const Result& result);

/// A warning if a report's MACs are not those of the workload.
std::optional<Diagnostic> other_network(double reported_macs, double rounding, double macs);

}  // namespace npusim
