#include "patterns/activation_chain.hpp"

#include <set>

#include "core/containers.hpp"

namespace npusim {

bool is_pointwise(const Graph& graph, const Node& node) {
  if (!node.is(Family::elementwise) && !node.is("BatchNormalization")) return false;
  return all_of(node.inputs, [&](TensorId id) {
    const Shape& shape = graph.shape(id);
    if (!graph.tensor(id).is_constant())
      return graph.elements(id) == graph.elements(node.outputs[0]);
    return std::count_if(shape.begin(), shape.end(), [](int64_t size) { return size > 1; }) <= 1;
  });
}

std::vector<NodeId> activation_chain(const Graph& graph, TensorId tensor,
                                     const std::function<bool(NodeId)>& allowed) {
  constexpr size_t longest = 32;
  std::vector<NodeId> chain;
  std::vector<TensorId> inside;
  std::set<NodeId> readers;
  size_t closed = 0;
  for (TensorId last = tensor; !graph.tensor(last).is_output && chain.size() < longest;) {
    inside.push_back(last);
    readers.insert(graph.tensor(last).consumers.begin(), graph.tensor(last).consumers.end());
    if (readers.empty()) break;
    const NodeId next = readers.extract(readers.begin()).value();
    const Node& node = graph.node(next);
    if (!allowed(next) || !is_pointwise(graph, node) ||
        !all_of(graph.variable_inputs(node), [&](TensorId id) { return contains(inside, id); })) {
      break;
    }
    chain.push_back(next);
    last = node.outputs[0];
    if (readers.empty()) closed = chain.size();
  }
  chain.resize(closed);
  return chain;
}

}  // namespace npusim
