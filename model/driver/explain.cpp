#include "driver/explain.hpp"

#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

using Names = std::vector<std::string>;

std::optional<size_t> layer_holding(const Table& layers, const std::string& name) {
  for (size_t row = 0; row < layers.rows.size(); ++row) {
    if (contains(std::get<Names>(layers.at(row, "operators")), name)) return row;
  }
  return std::nullopt;
}

/// The row's categories, the largest first.
std::string categories_of(const Table& operators, size_t row, const Result& result) {
  CycleCounts counts = result.breakdown;
  for (auto& [name, cycles] : counts)
    cycles = Cycles(std::get<int64_t>(operators.at(row, "breakdown." + name)));
  std::stable_sort(counts.begin(), counts.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  Names parts;
  for (const auto& [name, cycles] : counts) {
    if (!cycles.zero()) parts.push_back(fmt::format("{} {}", with_commas(cycles.count()), name));
  }
  return join(parts, ", ");
}

/// A category with its meaning, or any other word as it is.
std::string bound_text(const Value& bound, const Machine& machine) {
  std::string name = to_text(bound, Style::text);
  for (const CategoryName& category : machine.categories) {
    if (category.name == name) return fmt::format("{} ({})", name, category.meaning);
  }
  return name;
}

void add_cycles(Explanation& explanation, const Result& result, NodeId node,
                const Machine& machine) {
  const Table& operators = result.operators;
  if (operators.rows.empty()) return;
  if (operators.at(node, "cycles") == Value(int64_t{0}))
    return explanation.add("cycles", "Cycles", "none: it needs no work of its own");
  explanation.add(
      "cycles", "Cycles",
      fmt::format("{}, {} of the run: {}", to_text(operators.at(node, "cycles"), Style::count),
                  to_text(operators.at(node, "share"), Style::percent),
                  categories_of(operators, node, result)));
  explanation.add("bound", "Bound by", bound_text(operators.at(node, "bound"), machine));
}

void add_layer(Explanation& explanation, const Table& layers, size_t row, const Machine& machine) {
  const Names& members = std::get<Names>(layers.at(row, "operators"));
  const std::string& title = layers.columns[0].title;
  explanation.add(
      "layer", title,
      fmt::format("{}, with {}", to_text(layers.at(row, "name"), Style::text),
                  members.size() == 1 ? "no other operator"
                                      : fmt::format("{} operators from {} to {}", members.size(),
                                                    members[0], members.back())));
  Names figures;
  for (const Field& column : layers.columns) {
    const Value& value = layers.at(row, column.key);
    if (column.style == Style::hidden ||
        contains(split("name bound mapping operator_count", ' '), column.key) || value == Value())
      continue;
    figures.push_back(fmt::format("{} {}", column.title, to_text(value, column.style)));
  }
  explanation.add("layer_figures", title + " figures", join(figures, "; "));
  explanation.add("layer_bound", title + " bound", bound_text(layers.at(row, "bound"), machine));
  if (any_of(layers.columns, [](const Field& column) { return column.key == "mapping"; }))
    explanation.add("mapping", "Mapping", to_text(layers.at(row, "mapping"), Style::text));
}

/// Why a fusion pass that matched the operator left it alone.
void add_refused_fusions(Explanation& explanation, const Table& matches, const std::string& name) {
  Names refusals;
  for (size_t row = 0; row < matches.rows.size(); ++row) {
    if (!matches.text(row, "reason").empty() &&
        contains(std::get<Names>(matches.at(row, "operators")), name))
      refusals.push_back(fmt::format("{} matched {}, but {}", matches.text(row, "pass"),
                                     matches.text(row, "chain"), matches.text(row, "reason")));
  }
  if (!refusals.empty()) explanation.add("not_fused", "Not fused", join(refusals, ". "));
}

}  // namespace

Explanation explain(const Config& config, const Workload& workload, const Result& result,
                    NodeId node, const Explanation& reasons) {
  const Machine& machine = machine_of(config);
  const Node& op = workload.graph.node(node);
  const Names inputs = mapped(workload.graph.variable_inputs(op), [&](TensorId id) {
    return to_text(Value(workload.batched_shape(id)), Style::text);
  });
  Explanation explanation;
  explanation.add(
      "operator", "Operator",
      fmt::format("{}: {} from {} to {}, {} MACs", op.name, op.op->name, join(inputs, " and "),
                  to_text(Value(workload.batched_shape(op.outputs[0])), Style::text),
                  with_commas(workload.macs(op))));
  add_cycles(explanation, result, node, machine);
  if (const std::optional<size_t> row = layer_holding(result.layers, op.name)) {
    add_layer(explanation, result.layers, *row, machine);
  } else {
    explanation.add("layer", "Layer", "none: it is absorbed");
  }
  if (const Table* matches = result.table("fusion"))
    add_refused_fusions(explanation, *matches, op.name);
  append(explanation.facts, reasons.facts);
  explanation.mappings = reasons.mappings;
  return explanation;
}

}  // namespace npusim
