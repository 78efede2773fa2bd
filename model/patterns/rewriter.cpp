#include "patterns/rewriter.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "graph/counts.hpp"

namespace npusim {

TensorId Emitter::add(std::string_view type, std::vector<TensorId> inputs, Attributes attributes) {
  Node added{fmt::format("{}/{}", node.name, type),
             &operator_named(type),
             std::move(inputs),
             {},
             std::move(attributes),
             node.precision};
  added.turn = node.turn;
  added.block = node.block;
  if (multiplies(added) && multiplies(node)) {
    added.bits = node.bits;
    added.group_size = node.group_size;
    added.stored_bits = node.stored_bits;
    added.coding = node.coding;
  }
  return graph_.node(graph_.add_node(std::move(added))).outputs[0];
}

TensorId Emitter::add(Node added) {
  std::string name = std::exchange(added.name, "#");
  const NodeId id = graph_.add_node(std::move(added));
  graph_.rename(id, std::move(name));
  return graph_.node(id).outputs[0];
}

TensorId Emitter::constant(TensorType type, std::vector<double> values, const std::string& role) {
  return graph_.add_constant(std::move(type), std::move(values), role);
}

TensorId Emitter::slice(TensorId tensor, const Shape& start, const Shape& sizes) {
  if (sizes == shape(tensor)) return tensor;
  const Axes axes = sequence<int64_t>(0, count_of(sizes));
  return add("Slice", {tensor},
             {{"axes", axes}, {"starts", start}, {"ends", mapped(axes, [&](int64_t axis) {
                                                    return start[axis] + sizes[axis];
                                                  })}});
}

TensorId Emitter::reshape(TensorId tensor, const Shape& shape) {
  const Tensor old_tensor = graph_.tensor(tensor);
  if (shape == old_tensor.type.shape) return tensor;
  if (old_tensor.is_constant()) return constant({old_tensor.type.data, shape}, old_tensor.values);
  return add("Reshape", {tensor}, {{"shape", shape}});
}

Graph rewritten(const Graph& graph, const std::function<Rewrite(const Node&)>& choose,
                const std::function<void(const Node&, const std::string&)>& on_done) {
  Graph copy;
  if (const auto frames = graph.stated_frames()) copy.state_frames(*frames);
  std::vector<TensorId> renumbered;
  for (const Tensor& tensor : graph.tensors()) {
    renumbered.push_back(
        tensor.is_constant() ? copy.add_constant(tensor.type, tensor.values, tensor.name)
        : tensor.kind == Tensor::Kind::input ? copy.add_input(tensor.name, tensor.type)
                                             : kNoNode);
    if (tensor.is_state && tensor.producer == kNoNode) copy.mark_state(renumbered.back());
  }
  const auto carried = [&](TensorId id) { return renumbered[id]; };
  for (const Node& node : graph.nodes()) {
    std::vector<TensorId> outputs;
    if (const Rewrite rewrite = choose(node)) {
      try {
        Emitter emitter(graph, node, copy, renumbered);
        outputs = rewrite(emitter);
        on_done(node, "");
      } catch (const RewriteRefused& refusal) {
        on_done(node, refusal.what());
      }
    }
    if (outputs.empty()) {
      Node same = node;
      same.inputs = mapped(node.inputs, carried);
      outputs = copy.node(copy.add_node(std::move(same), count_of(node.outputs))).outputs;
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      renumbered[node.outputs[i]] = outputs[i];
      if (graph.tensor(node.outputs[i]).is_state) copy.mark_state(outputs[i]);
    }
  }
  copy = copy.keeping(mapped(graph.outputs(), [&](const GraphOutput& output) {
    return GraphOutput{output.name, carried(output.tensor)};
  }));
  if (const auto frames = graph.stated_frames()) copy.state_frames(*frames);
  return copy;
}

}  // namespace npusim
