#include "formats/draft.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/text.hpp"
#include "passes/detector_heads.hpp"

namespace npusim {
namespace {

std::vector<TensorType> unknown_types(const Signature& node) {
  return std::vector<TensorType>(node.attributes.integer("outputs"));
}

constexpr Operator kUnresolved{"Unresolved",  Family::indexed,        0, limits::kOperators,
                               unknown_types, "outputs problem type", {}};

/// The last nodes before the unresolved ones, and the outputs that are whole.
std::vector<std::string> last_resolved_nodes(const Graph& graph) {
  std::vector<std::string> names;
  const auto is_unresolved = [&](NodeId id) { return graph.node(id).op == &kUnresolved; };
  const auto is_last = [&](TensorId id) {
    return graph.tensor(id).is_output || any_of(graph.tensor(id).consumers, is_unresolved);
  };
  for (const Node& node : graph.nodes()) {
    if (node.op != &kUnresolved && any_of(node.outputs, is_last)) names.push_back(node.name);
  }
  return names;
}

void refuse_problems(const Graph& graph) {
  constexpr int64_t most_listed = 40;
  std::vector<std::string> problems;
  for (const Node& node : graph.nodes()) {
    if (node.op == &kUnresolved && node.attributes.has("problem")) {
      problems.push_back(node.attributes.word("problem"));
    }
  }
  const int64_t count = count_of(problems);
  if (count == 0) return;
  if (count > most_listed) {
    problems.resize(most_listed);
    problems.push_back(fmt::format("and {} more", count - most_listed));
  }
  const std::string ends = join(last_resolved_nodes(graph), ",");
  fail("{}{}{}", count == 1 ? "" : fmt::format("{} operators cannot be read:\n  ", count),
       join(problems, "\n  "),
       ends.empty() ? ""
                    : fmt::format("\nTo leave {} out, add --end-nodes {}",
                                  count == 1 ? "it" : "them", shell_word(ends)));
}

std::string known_names(std::string_view given, const std::vector<std::string>& names) {
  constexpr size_t most_listed = 8;
  if (names.empty()) return "; the workload has none";
  if (names.size() > most_listed) return did_you_mean(given, names);
  return "; the workload has " + join(mapped(names, quote), ", ");
}

}  // namespace

std::vector<TensorId> Draft::add_unresolved(const std::string& name, std::vector<TensorId> inputs,
                                            int64_t output_count, const std::string& problem,
                                            const std::string& type) {
  Node node{name, &kUnresolved, std::move(inputs), {}, {{"outputs", output_count}, {"type", type}},
            {}};
  const auto is_unneeded = [&](TensorId id) { return id < 0 || graph().tensor(id).is_constant(); };
  node.inputs.erase(std::remove_if(node.inputs.begin(), node.inputs.end(), is_unneeded),
                    node.inputs.end());
  if (!problem.empty()) node.attributes.set({"problem", problem});
  return graph().node(graph().add_node(std::move(node))).outputs;
}

bool Draft::is_unresolved(TensorId tensor) const {
  const Node* producer = tensor < 0 ? nullptr : graph().producer(tensor);
  return producer != nullptr && producer->op == &kUnresolved;
}

void Draft::add_alias(const std::string& name, const std::vector<TensorId>& tensors) {
  aliases_.try_emplace(name, tensors);
}

void Draft::add_notice(const Diagnostic& notice) { append_once(workload.notices, notice); }

std::vector<GraphOutput> Draft::outputs_of(const std::vector<std::string>& end_nodes) const {
  const std::vector<Node>& nodes = graph().nodes();
  std::vector<GraphOutput> outputs;
  for (const std::string& name : end_nodes) {
    const auto node =
        std::find_if(nodes.begin(), nodes.end(), [&](const Node& n) { return n.name == name; });
    if (node == nodes.end() && aliases_.count(name) == 0) {
      fail("--end-nodes: no operator is named {}{}", quote(name),
           did_you_mean(name, mapped(nodes, [](const Node& n) { return n.name; })));
    }
    const std::vector<TensorId>& tensors = node == nodes.end() ? aliases_.at(name) : node->outputs;
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (graph().tensor(tensors[i]).is_constant()) {
        fail("--end-nodes: {} is a constant, so nothing would be left to run", quote(name));
      }
      if (any_of(outputs, [&](const GraphOutput& o) { return o.tensor == tensors[i]; })) continue;
      outputs.push_back({tensors.size() == 1 ? name : fmt::format("{}@{}", name, i), tensors[i]});
    }
  }
  return outputs;
}

void Draft::cut_at_heads() {
  const auto heads =
      mapped(detector_heads(graph()), [&](NodeId id) { return graph().node(id).name; });
  if (heads.empty()) {
    add_notice(Diagnostic{"no-heads-found",
                          "found no detector's decoding to cut off, so the whole graph runs"}
                   .at("--end-nodes auto"));
    return;
  }
  add_notice(
      Diagnostic{"cut-at-heads", "cut at " + printable(join(heads, ","))}.at("--end-nodes auto"));
  graph() = graph().keeping(outputs_of(heads));
}

void Draft::leave_to_the_host() {
  std::vector<UnreadOperator> unread;
  for (const Node& node : graph().nodes()) {
    if (node.op != &kUnresolved) continue;
    const std::string type = node.attributes.word("type");
    const bool follows = any_of(node.inputs, [&](TensorId id) { return is_unresolved(id); });
    if (!follows &&
        !contains(split("NonMaxSuppression NonZero Unique Compress Loop Scan", ' '), type))
      return;
    if (!type.empty()) unread.push_back({node.name, type, follows});
  }
  if (unread.empty()) return;
  workload.unread = std::move(unread);
  graph() = graph().keeping(outputs_of(last_resolved_nodes(graph())));
}

Workload Draft::finish(const ReadOptions& options) && {
  const std::vector<std::string>& end_nodes = options.end_nodes;
  const bool automatic = end_nodes == std::vector<std::string>{"auto"};
  graph() =
      graph().keeping(end_nodes.empty() || automatic ? graph().outputs() : outputs_of(end_nodes));
  if (automatic) cut_at_heads();
  if (options.has_host) leave_to_the_host();
  refuse_problems(graph());
  if (graph().nodes().empty() && workload.unread.empty())
    fail("no output depends on an operator, so there is nothing to run");
  return std::move(workload);
}

void check_overrides(const ReadOptions& options, const std::vector<std::string>& inputs,
                     const std::vector<std::string>& dimensions) {
  for (const auto& [name, shape] : options.input_shapes) {
    if (contains(inputs, name)) continue;
    fail("--input: no input is named {}{}", quote(name), known_names(name, inputs));
  }
  for (const auto& [name, size] : options.dimensions) {
    if (contains(dimensions, name)) continue;
    fail("--dim: no symbolic dimension is named {}{}", quote(name), known_names(name, dimensions));
  }
}

}  // namespace npusim
