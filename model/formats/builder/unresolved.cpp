#include "formats/builder/unresolved.hpp"

#include "config/yaml_file.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/kernels/kernel_file.hpp"
#include "graph/counts.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

std::vector<TensorType> unknown_types(const Signature& node) {
  return std::vector<TensorType>(node.attributes.integer("outputs"));
}

constexpr Operator kUnresolved{"Unresolved",
                               Family::indexed,
                               0,
                               limits::kOperators,
                               unknown_types,
                               "kernel outputs problem recorded type weights",
                               {}};

bool has_problem(const Node& node) { return is_unresolved(node) && node.attributes.has("problem"); }

double weight_count_of(const Graph& graph, const Node& node) {
  if (is_unresolved(node)) return node.attributes.number("weights", 0);
  return macs_of(graph, node) > 0 ? real(parameters_of(graph, node)) : 0;
}

double weight_count_of(const Graph& graph) {
  double weights = 0;
  for (const Node& node : graph.nodes()) weights += weight_count_of(graph, node);
  return weights;
}

/// Never 0% or 100% for a share that is neither.
std::string percent_text(double part, double whole) {
  const double share = whole > 0 ? 100 * part / whole : 100;
  if (part > 0 && share < 0.05) return "under 0.1%";
  return part < whole && share > 99.95 ? "over 99.9%" : fmt::format("{:.1f}%", share);
}

std::string names_as_word(const Graph& graph, const std::vector<NodeId>& nodes) {
  return shell_word(join(mapped(nodes, [&](NodeId id) { return graph.node(id).name; }), ","));
}

std::string end_advice(const Graph& graph, std::string_view them) {
  const std::vector<NodeId> ends = last_resolved_nodes(graph);
  std::vector<GraphOutput> outputs;
  outputs.reserve(ends.size());
  for (const NodeId id : ends) outputs.push_back({"", graph.node(id).outputs[0]});
  const Graph kept = graph.keeping(outputs);
  if (macs_of(kept) == 0) return "";
  return fmt::format("\nTo leave {} out and keep {}, add --end-nodes {}", them,
                     share_kept(graph, kept), names_as_word(graph, ends));
}

/// Suggests --start-nodes, if most of the network's weights come after the problems.
std::string start_advice(const Graph& graph, std::string_view them) {
  std::vector<bool> skipped(graph.nodes().size());
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (has_problem(*node)) skipped[graph.id_of(*node)] = true;
    if (!skipped[graph.id_of(*node)]) continue;
    for (const TensorId input : node->inputs) {
      if (graph.producer(input) != nullptr) skipped[graph.tensor(input).producer] = true;
    }
  }
  const auto is_skipped = [&](TensorId id) {
    return graph.producer(id) != nullptr && skipped[graph.tensor(id).producer];
  };
  std::vector<NodeId> starts;
  double weights = 0;
  for (const Node& node : graph.nodes()) {
    if (skipped[graph.id_of(node)]) continue;
    weights += weight_count_of(graph, node);
    if (any_of(node.inputs, is_skipped)) starts.push_back(graph.id_of(node));
  }
  if (starts.empty() || 2 * weights <= weight_count_of(graph)) return "";
  return fmt::format(
      "\nTo start after {} and keep {} of the network's weights, add --start-nodes {}", them,
      percent_text(weights, weight_count_of(graph)), names_as_word(graph, starts));
}

std::string kernel_advice(const Graph& graph, std::string_view them) {
  constexpr size_t most_listed = 8;
  std::vector<std::string> lines;
  double weights = 0;
  for (const Node& node : graph.nodes()) {
    if (!has_problem(node) || !node.attributes.has("kernel")) continue;
    weights += weight_count_of(graph, node);
    if (lines.size() == most_listed) continue;
    const std::vector<std::string> same(node.outputs.size(), "same");
    std::string outputs = same.size() == 1 ? "same" : '[' + join(same, ", ") + ']';
    if (node.attributes.flag("recorded")) outputs = "recorded";
    append_once(lines,
                fmt::format("\n      {}: {{outputs: {}, per_output: {{alu: 10, nonlinear: 1}}}}",
                            yaml_scalar(node.attributes.word("kernel")), outputs));
  }
  if (lines.empty()) return "";
  const std::string loss =
      weights == 0 ? ""
                   : fmt::format(
                         "\nAs it stands, that would lose the MACs of {} of the network's weights; "
                         "add macs: N to per_output",
                         percent_text(weights, weight_count_of(graph)));
  return fmt::format(
      "\nTo run {}, give --kernels FILE. Start from this, with the real outputs and work "
      "(docs/kernels.md):\n"
      "    version: {}\n    kernels:{}{}",
      them, kKernelFileVersion, join(lines, ""), loss);
}

}  // namespace

const Operator& unresolved_operator() { return kUnresolved; }

std::optional<std::string> precompiled_problem(std::string_view type) {
  constexpr std::pair<std::string_view, std::string_view> compilers[] = {
      {"ethos-u", "Arm's Vela"},
      {"edgetpu-custom-op", "the Edge TPU compiler"},
      {"EPContext", "an execution provider of ONNX Runtime"}};
  for (const auto& [known, compiler] : compilers) {
    if (known == type)
      return fmt::format(
          "{} made this file, and the layers are hidden in a program for another chip; give the "
          "original model, from before that step",
          compiler);
  }
  return std::nullopt;
}

std::vector<NodeId> last_resolved_nodes(const Graph& graph) {
  std::vector<NodeId> nodes;
  const auto is_last = [&](TensorId id) {
    return graph.tensor(id).is_output || any_of(graph.tensor(id).consumers, [&](NodeId reader) {
             return is_unresolved(graph.node(reader));
           });
  };
  for (const Node& node : graph.nodes()) {
    if (!is_unresolved(node) && any_of(node.outputs, is_last)) nodes.push_back(graph.id_of(node));
  }
  return nodes;
}

std::string share_kept(const Graph& whole, const Graph& kept) {
  const bool hides_macs = any_of(whole.nodes(), [&](const Node& node) {
    return is_unresolved(node) && weight_count_of(whole, node) > 0;
  });
  if (hides_macs)
    return percent_text(weight_count_of(kept), weight_count_of(whole)) +
           " of the network's weights";
  if (macs_of(whole) == 0)
    return fmt::format("{} of {}", kept.nodes().size(),
                       counted(count_of(whole.nodes()), "operator"));
  return percent_text(real(macs_of(kept)), real(macs_of(whole))) + " of the network's MACs";
}

void refuse_problems(const Graph& graph) {
  constexpr int64_t most_listed = 40;
  std::vector<std::string> problems;
  for (const Node& node : graph.nodes()) {
    if (has_problem(node)) problems.push_back(node.attributes.word("problem"));
  }
  const int64_t count = count_of(problems);
  if (count == 0) return;
  if (count > most_listed) {
    problems.resize(most_listed);
    problems.push_back(fmt::format("and {} more", count - most_listed));
  }
  const std::string_view them = count == 1 ? "it" : "them";
  fail("{}{}{}{}{}", count == 1 ? "" : fmt::format("{} operators cannot be read:\n  ", count),
       join(problems, "\n  "), kernel_advice(graph, them), start_advice(graph, them),
       end_advice(graph, them));
}

}  // namespace npusim
