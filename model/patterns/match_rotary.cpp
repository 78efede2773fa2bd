// A rotary embedding turns pairs of a head's elements. Exporters cut the head into halves or into
// even and odd elements, multiply by a table of cosines and one of sines, and join the parts again.
#include <set>

#include "core/containers.hpp"
#include "patterns/matchers.hpp"

namespace npusim {
namespace {

bool may_be_in_a_rotary(const Node& node) {
  return node.is(Family::reshape) ||
         node.is_any({"Slice", "Split", "Gather", "Concat", "Neg", "Mul", "Add", "Sub"});
}

/// Follows the operand through its readers, until they have all run into one tensor again.
class RotaryFinder {
 public:
  RotaryFinder(const Graph& graph, TensorId operand) : graph_(graph) {
    pattern_.kind = Pattern::Kind::rotary;
    pattern_.inputs = {operand};
    reach(operand);
  }

  std::optional<Pattern> find() && {
    constexpr size_t most_nodes = 24;
    while (!waiting_.empty() && pattern_.nodes.size() < most_nodes) {
      const Node& node = graph_.node(*waiting_.begin());
      waiting_.erase(waiting_.begin());
      if (!take(node)) break;
      if (waiting_.empty() && is_complete(node)) {
        pattern_.outputs = node.outputs;
        return std::move(pattern_);
      }
      if (any_of(node.outputs, [&](TensorId id) { return graph_.tensor(id).is_output; })) break;
      for (const TensorId output : node.outputs) reach(output);
    }
    return std::nullopt;
  }

 private:
  void reach(TensorId tensor) {
    reached_.push_back(tensor);
    waiting_.insert(graph_.tensor(tensor).consumers.begin(), graph_.tensor(tensor).consumers.end());
  }

  /// Adds a node to the pattern if it fits. A Mul must read one table from outside the pattern. No
  /// other node may read from outside, except a Gather its constant index.
  bool take(const Node& node) {
    std::vector<TensorId> others;
    for (const TensorId input : node.inputs) {
      if (!contains(reached_, input)) others.push_back(input);
    }
    if (node.is("Gather") && graph_.tensor(node.inputs[1]).is_constant()) others.clear();
    if (!may_be_in_a_rotary(node) || others.size() != (node.is("Mul") ? 1 : 0)) return false;
    for (const TensorId table : others) append_once(pattern_.inputs, table);
    pattern_.nodes.push_back(graph_.id_of(node));
    return true;
  }

  bool is_complete(const Node& last) const {
    const auto has = [&](std::initializer_list<std::string_view> types) {
      return any_of(pattern_.nodes, [&](NodeId id) { return graph_.node(id).is_any(types); });
    };
    return graph_.shape(last.outputs[0]) == graph_.shape(pattern_.inputs[0]) &&
           pattern_.inputs.size() >= 3 && has({"Concat"}) && has({"Add"}) && has({"Neg", "Sub"});
  }

  const Graph& graph_;
  Pattern pattern_;
  std::vector<TensorId> reached_;
  std::set<NodeId> waiting_;
};

}  // namespace

std::optional<Pattern> match_rotary(const Graph& graph, const Node& first) {
  if (!may_be_in_a_rotary(first)) return std::nullopt;
  for (const TensorId operand : first.inputs) {
    const Tensor& tensor = graph.tensor(operand);
    if (tensor.is_constant() || tensor.type.rank() < 3 || tensor.consumers[0] != graph.id_of(first))
      continue;
    if (auto pattern = RotaryFinder(graph, operand).find()) return pattern;
  }
  return std::nullopt;
}

}  // namespace npusim
