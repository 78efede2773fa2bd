#include "patterns/normal_forms/normalize.hpp"

#include "core/containers.hpp"
#include "graph/geometry.hpp"

namespace npusim {

void normalize(Graph& graph) {
  // Transpositions come last, as the other spellings hold some and leave some.
  for (const auto form :
       {as_global_pool, as_grouped_convolution, as_dilated_convolution, as_plainest_transpose}) {
    const auto choose = [&](const Node& node) { return form(graph, node); };
    if (any_of(graph.nodes(), [&](const Node& node) { return choose(node) != nullptr; }))
      graph = rewritten(graph, choose, [](const Node&, const std::string&) {});
  }
}

Rewrite as_global_pool(const Graph& graph, const Node& node) {
  if (!node.is(Family::pooling) || node.outputs.size() > 1) return nullptr;
  const auto is_covered = [](const WindowAxis& axis) {
    return axis.output == 1 && axis.dilation == 1 && axis.kernel - axis.pad_before >= axis.input;
  };
  if (!all_of(window_of(graph.signature(node)).axes, is_covered)) return nullptr;
  return [](Emitter& emit) {
    Node pool = emit.node;
    pool.op = &operator_named("Global" + std::string(pool.op->name));
    pool.inputs = {emit.input(0)};
    pool.attributes = {};
    if (emit.node.attributes.has("p"))
      pool.attributes.set({"p", emit.node.attributes.numbers("p")});
    return std::vector{emit.add(std::move(pool))};
  };
}

bool works_by_channel(const Graph& graph, const Node& node) {
  const std::vector<TensorId> maps = graph.variable_inputs(node);
  if (maps.size() != 1 || graph.shape(maps[0]) != graph.shape(node.outputs[0])) return false;
  if (node.is("BatchNormalization")) return maps[0] == node.inputs[0];
  const int64_t rank = graph.tensor(maps[0]).type.rank();
  return node.is(Family::elementwise) && !node.is("Trilu") && all_of(node.inputs, [&](TensorId id) {
           const Shape& shape = graph.shape(id);
           const int64_t channel_axis = count_of(shape) - rank + 1;
           return id == maps[0] || graph.elements(id) == 1 ||
                  (channel_axis >= 0 && shape[channel_axis] == graph.elements(id));
         });
}

Node reading(const Emitter& emit, Node node, TensorId map) {
  for (TensorId& input : node.inputs)
    input = emit.old.tensor(input).is_constant() ? emit.carried(input) : map;
  return node;
}

}  // namespace npusim
