#pragma once

#include <string>
#include <vector>

#include "results/result.hpp"
#include "workloads/workload.hpp"

// What the reports of all machines share.
namespace npusim {

/// The nodes' names, in the graph's order.
std::vector<std::string> names_of(const Graph& graph, std::vector<NodeId> nodes);
/// The node that names a layer: the first product or TopK, or else the first that does more than
/// move data, or else the first.
NodeId leading_node(const Graph& graph, const std::vector<NodeId>& nodes);
std::string leading_name(const Graph& graph, const std::vector<NodeId>& nodes);
/// For the whole batch.
int64_t macs_of(const Workload& workload, const std::vector<NodeId>& nodes);
/// Each node's MACs, without the ones that a causal mask hides.
std::vector<int64_t> executed_macs_of(const Workload& workload, Sparsity lanes);
int64_t zeros_skipped_in(const Workload& workload, Sparsity lanes);
int64_t masked_macs_of(const Workload& workload);
/// "22 Concat, 11 Split", the most frequent first.
std::string tally(const Graph& graph, const std::vector<NodeId>& nodes);
/// "int8", or "int8 + int16", the most frequent first.
std::string precisions_of(const Graph& graph, Precision fallback);

/// The same for a list of precisions' names.
std::string most_frequent_first(const std::vector<std::string_view>& names);
/// "4-bit weights in groups of 128 + 8-bit weights without groups", the most frequent first. It
/// leaves out weights of 16 bits, and those of int8 without groups.
std::string weight_formats_of(const Graph& graph, Precision fallback, bool has_floats = true);

/// A cell for each count, in the column of its name behind `prefix`.
void add_cells(std::vector<Cell>& cells, const std::string& prefix, const CycleCounts& counts);
/// The columns `input_shape` and `output_shape`, and a layer's cells in them.
std::vector<Field> shape_columns();
std::vector<Cell> shape_cells(const Workload& workload, const std::vector<NodeId>& nodes);

/// Names the operators that need no work of their own, in a figure and a note.
void add_absorbed(Result& result, const Graph& graph, const std::vector<NodeId>& absorbed);
/// Sets the result's external traffic from the statistics of the memory behind the chip.
void add_external_traffic(Result& result);

/// Widens the FPS interval by the share of the cycles that lies in kinds of work which no fitted
/// network has. `kind_of` gives those kinds for a row of the layers, and "" for any other.
void doubt_unfitted_work(Result& result, const std::function<std::string(size_t)>& kind_of);

}  // namespace npusim
