#include "driver/caveats.hpp"

#include <fmt/format.h>

#include <set>

#include "core/containers.hpp"
#include "graph/geometry.hpp"
#include "io/text.hpp"
#include "machines/reporting.hpp"
#include "patterns/patterns.hpp"

namespace npusim {
namespace {

/// Adds the column `user_kernel`, and gives the rows where it is true.
template <typename IsUsers>
std::vector<size_t> mark_rows(Table& table, Style style, IsUsers is_users) {
  std::vector<size_t> marked;
  for (size_t row = 0; row < table.rows.size(); ++row) {
    if (is_users(row)) marked.push_back(row);
  }
  table.columns.push_back({"user_kernel", "User's cost", style});
  for (std::vector<Value>& row : table.rows) row.emplace_back(false);
  for (const size_t row : marked) table.at(row, "user_kernel") = true;
  return marked;
}

void mark_user_kernels(Result& result, const Graph& graph) {
  std::vector<NodeId> nodes;
  for (const Node& node : graph.nodes()) {
    if (node.is(Family::custom)) nodes.push_back(graph.id_of(node));
  }
  if (nodes.empty()) return;
  const std::vector<std::string> names = names_of(graph, nodes);
  const std::set<std::string> is_named(names.begin(), names.end());
  Table& operators = result.operators;
  double cycles = 0;
  for (const size_t row : mark_rows(operators, Style::text, [&](size_t r) {
         return is_named.count(std::get<std::string>(operators.at(r, "name"))) > 0;
       }))
    cycles += number_in(operators.at(row, "cycles")).value_or(0);
  Table& layers = result.layers;
  const auto holds_one = [&](size_t row) {
    return any_of(std::get<std::vector<std::string>>(layers.at(row, "operators")),
                  [&](const std::string& name) { return is_named.count(name) > 0; });
  };
  for (const size_t row : mark_rows(layers, Style::hidden, holds_one))
    std::get<std::string>(layers.at(row, "mapping")) += ", with a user's kernel";
  const double share = cycles / result.cycles.real();
  append(result.figures, {{{"user_kernels.summary", "User's kernels", Style::text},
                           fmt::format("{} of the cycles rest on the user's own costs, for {}",
                                       to_text(share, Style::percent), tally(graph, nodes))},
                          datum("user_kernels.operators", names),
                          datum("user_kernels.cycles", saturate(cycles))});
}

std::string bound_of(const Graph& graph, const Node& node) {
  if (node.is("NonZero")) {
    return fmt::format("{} finds {} of {}", quote(node.name),
                       with_commas(graph.shape(node.outputs[0])[1]),
                       counted(graph.elements(node.inputs[0]), "element"));
  }
  const Suppression sizes = suppression_of(graph.signature(node));
  return fmt::format("{} keeps {} of each image's boxes{}", quote(node.name),
                     with_commas(sizes.kept),
                     sizes.kept < sizes.most_kept
                         ? fmt::format(", where the model allows {}", with_commas(sizes.most_kept))
                         : "");
}

void note_bounds(Result& result, const Graph& graph) {
  constexpr int64_t most_listed = 4;
  std::vector<std::string> bounds;
  int64_t count = 0;
  for (const Node& node : graph.nodes()) {
    if (node.is(Family::selection) && ++count <= most_listed)
      bounds.push_back(bound_of(graph, node));
  }
  if (count > most_listed) bounds.push_back(fmt::format("and {} more", count - most_listed));
  if (count > 0)
    append_once(result.notes,
                fmt::format("Costed at an upper bound, which --max-selected N changes: {}.",
                            join(bounds, "; ")));
}

void note_masked_macs(Result& result, const Workload& workload) {
  result.notes.push_back(
      fmt::format("Masks hide {} of the MACs, which the utilization leaves out.",
                  to_text(ratio(result.masked_macs, workload.macs()), Style::percent)));
  if (any_of(Patterns(workload.graph).all(),
             [](const Pattern& pattern) { return pattern.attention.presumes_causal; }))
    result.notes.emplace_back(
        "The values of a decoder's mask are not known, so it counts as causal, with no sliding "
        "window. If it is made from an input such as attention_mask, give that with --value.");
}

}  // namespace

void add_caveats(Result& result, const Workload& workload) {
  // The machines with no table of operators run neither custom kernels nor operators costed at a
  // bound.
  if (result.operators.rows.empty()) return;
  mark_user_kernels(result, workload.graph);
  note_bounds(result, workload.graph);
  if (result.masked_macs > 0 && !workload.generation) note_masked_macs(result, workload);
}

void add_caveats(Result& result, const Scenario& scenario) {
  std::vector<std::string> streams;
  for (const Scenario::Stream& stream : scenario.streams) {
    const Graph& graph = stream.workload.graph;
    if (any_of(graph.nodes(), [](const Node& node) { return node.is(Family::custom); }))
      streams.push_back(quote(stream.name));
    note_bounds(result, graph);
    if (stream.workload.generation)
      result.notes.push_back(
          fmt::format("A job of {} is a whole request. A run of its model alone gives the time of "
                      "each phase, of which none were validated.",
                      quote(stream.name)));
  }
  if (!streams.empty())
    result.notes.push_back(
        fmt::format("Some cycles of {} rest on the user's own kernels; a run of the workload alone "
                    "says how many.",
                    join(streams, ", ")));
}

}  // namespace npusim
