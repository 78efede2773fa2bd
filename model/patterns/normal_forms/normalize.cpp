#include "patterns/normal_forms/normalize.hpp"

#include "core/containers.hpp"
#include "graph/geometry.hpp"

namespace npusim {

void normalize(Graph& graph) {
  // Transpositions come last, as the other spellings hold some and leave some.
  for (const auto form : {as_global_pool, as_global_reduction, as_grouped_convolution,
                          as_dilated_convolution, as_plainest_transpose}) {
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

Rewrite as_global_reduction(const Graph& graph, const Node& node) {
  const auto keeps_channels = [&](const Node& one) {
    const Shape& from = graph.shape(one.inputs[0]);
    const Shape& to = graph.shape(one.outputs[0]);
    return from.size() > 2 && to.size() > 1 && from[0] == to[0] && from[1] == to[1];
  };
  if (!node.is_any({"ReduceMean", "ReduceMax"}) || !keeps_channels(node)) return nullptr;
  const Shape& result = graph.shape(node.outputs[0]);
  const Node* before = graph.producer(node.inputs[0]);
  if (product(result) != result[0] * result[1] || before == nullptr ||
      graph.sole_consumer(node.inputs[0]) == nullptr || before->block.number != node.block.number ||
      (before->op != node.op && !before->is("Reshape")) || !keeps_channels(*before) ||
      graph.shape(before->inputs[0]).size() != 4)
    return nullptr;
  return [=](Emitter& emit) {
    Node pool = emit.node;
    pool.op = &operator_named(pool.is("ReduceMean") ? "GlobalAveragePool" : "GlobalMaxPool");
    pool.inputs = {emit.carried(before->inputs[0])};
    pool.attributes = {};
    return std::vector{emit.reshape(emit.add(std::move(pool)), result)};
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

Shape per_channel(const Shape& map) {
  Shape shape(map.size() - 1, 1);
  shape[0] = map[1];
  return shape;
}

}  // namespace npusim
