#pragma once

#include <string>
#include <vector>

#include "base/errors.hpp"
#include "config/config.hpp"
#include "graph/workload.hpp"
#include "results/check_report.hpp"

// How every machine speaks of operators and limits.
namespace npusim {

/// In the graph's order.
std::vector<std::string> names_of(const Graph& graph, std::vector<NodeId> nodes);
/// The first that multiplies, or else the first that computes, or else the first.
std::string leading_name(const Graph& graph, const std::vector<NodeId>& nodes);
/// For the whole batch.
int64_t macs_of(const Workload& workload, const std::vector<NodeId>& nodes);
/// "22 Concat, 11 Split", the most frequent first.
std::string tally(const Graph& graph, const std::vector<NodeId>& nodes);
/// "int8", or "int8 + int16", the most frequent first.
std::string precisions_of(const Graph& graph, Precision fallback);

/// The same for a list of precisions' names.
std::string most_frequent_first(const std::vector<std::string_view>& names);

/// The operator that a message is about.
std::string first_quoted(std::string_view message);
/// For a workload that the machine refuses as a whole.
Finding cannot_run(const CannotRun& refusal);

/// Refuses an io.bits other than 8, 16 or 32.
void check_io_bits(const Config& config);
/// Refuses a simulation that would take too long. `advice` says what to change.
void check_event_limit(double events, std::string_view advice);

}  // namespace npusim
