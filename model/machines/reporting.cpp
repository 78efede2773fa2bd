#include "machines/reporting.hpp"

#include <fmt/format.h>

#include <map>

#include "core/containers.hpp"
#include "graph/storage.hpp"
#include "graph/weight_format.hpp"
#include "io/text.hpp"
#include "patterns/patterns.hpp"

namespace npusim {
namespace {

std::vector<std::pair<std::string_view, int64_t>> by_frequency(
    const std::vector<std::string_view>& words) {
  std::map<std::string_view, int64_t> counts;
  for (const std::string_view word : words) ++counts[word];
  std::vector<std::pair<std::string_view, int64_t>> sorted(counts.begin(), counts.end());
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  return sorted;
}

}  // namespace

std::vector<std::string> names_of(const Graph& graph, std::vector<NodeId> nodes) {
  std::sort(nodes.begin(), nodes.end());
  return mapped(nodes, [&](NodeId id) { return graph.node(id).name; });
}

NodeId leading_node(const Graph& graph, const std::vector<NodeId>& nodes) {
  const auto rank = [&](NodeId id) {
    const Node& node = graph.node(id);
    if (node.is(Family::convolution) || node.is(Family::matrix_product) ||
        node.is(Family::experts) || node.is("TopK"))
      return 0;
    return only_moves(node) ? 2 : 1;
  };
  return *std::min_element(nodes.begin(), nodes.end(),
                           [&](NodeId a, NodeId b) { return rank(a) < rank(b); });
}

std::string leading_name(const Graph& graph, const std::vector<NodeId>& nodes) {
  return nodes.empty() ? "copy" : graph.node(leading_node(graph, nodes)).name;
}

int64_t macs_of(const Workload& workload, const std::vector<NodeId>& nodes) {
  int64_t macs = 0;
  for (const NodeId id : nodes) macs += workload.macs(workload.graph.node(id));
  return macs;
}

namespace {

int64_t zeros_skipped_by(const Workload& workload, const Node& node, Sparsity lanes) {
  const double share = share_of_zeros_skipped(node, lanes);
  return share > 0 ? ceil_to_int(real(workload.macs(node)) * share) : 0;
}

}  // namespace

int64_t zeros_skipped_in(const Workload& workload, Sparsity lanes) {
  int64_t all = 0;
  for (const Node& node : workload.graph.nodes()) all += zeros_skipped_by(workload, node, lanes);
  return all;
}

std::vector<int64_t> executed_macs_of(const Workload& workload, Sparsity lanes) {
  std::vector<int64_t> macs = masked_macs_of(workload.graph);
  for (const Node& node : workload.graph.nodes()) {
    int64_t& own = macs[workload.graph.id_of(node)];
    own = workload.macs(node) - own * workload.runs_of(node) -
          zeros_skipped_by(workload, node, lanes);
  }
  return macs;
}

int64_t masked_macs_of(const Workload& workload) {
  const std::vector<int64_t> masked = masked_macs_of(workload.graph);
  int64_t all = 0;
  for (const Node& node : workload.graph.nodes())
    all += masked[workload.graph.id_of(node)] * workload.runs_of(node);
  return all;
}

std::string tally(const Graph& graph, const std::vector<NodeId>& nodes) {
  const auto counts =
      by_frequency(mapped(nodes, [&](NodeId id) { return graph.node(id).op->name; }));
  return join(mapped(counts,
                     [](const auto& entry) {
                       return fmt::format("{} {}", with_commas(entry.second), entry.first);
                     }),
              ", ");
}

std::string precisions_of(const Graph& graph, Precision fallback) {
  std::vector<std::string_view> names;
  for (const Node& node : graph.nodes()) {
    if (!only_moves(node) || graph.nodes().size() == 1)
      names.push_back(name_of(precision_of(graph, node, fallback)));
  }
  if (names.empty()) names.push_back(name_of(fallback));
  return most_frequent_first(names);
}

std::string most_frequent_first(const std::vector<std::string_view>& names) {
  return join(
      mapped(by_frequency(names), [](const auto& entry) { return std::string(entry.first); }),
      " + ");
}

std::string weight_formats_of(const Graph& graph, Precision fallback, bool has_floats) {
  std::vector<std::string> formats;
  std::vector<std::string> codings;
  for (const Node& node : graph.nodes()) {
    if (!multiplies(node) || !graph.tensor(node.inputs[1]).is_constant()) continue;
    const Precision asked = precision_of(graph, node, fallback);
    const Precision precision = has_floats ? asked : with_integers_alone(asked);
    const int64_t bits = stored_bits_of(node, precision);
    const int64_t group = group_size_of(node, precision);
    if (!node.coding.sparsity.is_dense())
      codings.push_back(to_text(node.coding.sparsity) + " sparse");
    if (node.coding.compression < 1)
      codings.push_back(fmt::format("compressed to {:g}", node.coding.compression));
    if (bits > 8 || (precision == Precision::int8 && bits == 8 && group == 0)) continue;
    formats.push_back(to_text(WeightFormat{precision, bits, group}));
  }
  std::vector<std::string> parts;
  for (const std::vector<std::string>* kind : {&formats, &codings}) {
    if (!kind->empty()) parts.push_back(most_frequent_first({kind->begin(), kind->end()}));
  }
  return join(parts, ", ");
}

void add_cells(std::vector<Cell>& cells, const std::string& prefix, const CycleCounts& counts) {
  for (const auto& [name, cycles] : counts) cells.push_back({prefix + name, cycles.count()});
}

std::vector<Field> shape_columns() {
  return {{"input_shape", "Input"}, {"output_shape", "Output"}};
}

std::vector<Cell> shape_cells(const Workload& workload, const std::vector<NodeId>& nodes) {
  if (nodes.empty()) return {};
  const Graph& graph = workload.graph;
  const Node& first =
      graph.node(*std::min_element(nodes.begin(), nodes.end(), [&](NodeId a, NodeId b) {
        return std::pair(only_moves(graph.node(a)), a) < std::pair(only_moves(graph.node(b)), b);
      }));
  const std::vector<TensorId> operands = graph.variable_inputs(first);
  return {
      {"input_shape", workload.batched_shape(operands.empty() ? first.inputs[0] : operands[0])},
      {"output_shape", workload.batched_shape(
                           graph.node(*std::max_element(nodes.begin(), nodes.end())).outputs[0])}};
}

void add_absorbed(Result& result, const Graph& graph, const std::vector<NodeId>& absorbed) {
  result.figures.push_back(datum("absorbed", names_of(graph, absorbed)));
  if (!absorbed.empty())
    result.notes.push_back("Absorbed, with no work of their own: " + tally(graph, absorbed) + ".");
}

void add_external_traffic(Result& result) {
  result.ext_read = result.statistics.bytes("memory.read_bytes");
  result.ext_write = result.statistics.bytes("memory.written_bytes");
}

void doubt_unfitted_work(Result& result, const std::function<std::string(size_t)>& kind_of) {
  // A run that is all of such work gets an interval four times as wide.
  constexpr double weight = 3;
  std::map<std::string, double> unfitted;
  double all = 0;
  for (size_t row = 0; row < result.layers.rows.size(); ++row) {
    const double cycles = number_in(result.layers.at(row, "cycles")).value_or(0);
    all += cycles;
    if (cycles > 0 && !kind_of(row).empty()) unfitted[kind_of(row)] += cycles;
  }
  if (unfitted.empty()) return;
  double share = 0;
  for (const auto& [kind, cycles] : unfitted) share += cycles / all;
  const auto largest =
      std::max_element(unfitted.begin(), unfitted.end(),
                       [](const auto& a, const auto& b) { return a.second < b.second; });
  result.doubts.add(weight * share,
                    fmt::format("{} of the work, such as {}, which no fitted network has",
                                to_text(share, Style::percent), largest->first));
}

}  // namespace npusim
