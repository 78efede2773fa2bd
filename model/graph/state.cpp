#include "graph/state.hpp"

#include "core/containers.hpp"

namespace npusim {
namespace {

/// A sliding window drops its oldest rows by a Slice, which moves nothing in a ring buffer.
bool only_trims(const Node& node) { return node.is_any({"Slice", "Identity"}); }

TensorId before_trimming(const Graph& graph, TensorId tensor) {
  while (graph.producer(tensor) != nullptr && only_trims(*graph.producer(tensor)))
    tensor = graph.producer(tensor)->inputs[0];
  return tensor;
}

bool reaches_an_output(const Graph& graph, TensorId start) {
  std::vector<TensorId> reached{start};
  for (size_t next = 0; next < reached.size(); ++next) {
    const Tensor& tensor = graph.tensor(reached[next]);
    if (tensor.is_output) return true;
    for (const NodeId id : tensor.consumers) {
      if (only_trims(graph.node(id))) reached.push_back(graph.node(id).outputs[0]);
    }
  }
  return false;
}

bool reaches_a_convolution(const Graph& graph, TensorId tensor, int joins_left = 1) {
  return any_of(graph.tensor(tensor).consumers, [&](NodeId id) {
    const Node& node = graph.node(id);
    return node.is("Conv") || (joins_left > 0 && node.is("Concat") &&
                               reaches_a_convolution(graph, node.outputs[0], joins_left - 1));
  });
}

}  // namespace

std::optional<Append> append_of(const Graph& graph, const Node& node) {
  const bool scatters = node.is_any({"ScatterND", "ScatterElements"});
  if (!scatters && !node.is("TensorScatter") && !(node.is("Concat") && node.inputs.size() == 2))
    return std::nullopt;
  const TensorId cache = before_trimming(graph, node.inputs[0]);
  const Tensor& tensor = graph.tensor(cache);
  if (tensor.kind != Tensor::Kind::input || !(tensor.is_state || node.is("TensorScatter")))
    return std::nullopt;
  return Append{cache, node.inputs[scatters ? 2 : 1]};
}

bool updates_in_place(const Graph& graph, const Node& node) {
  return append_of(graph, node) && reaches_an_output(graph, node.outputs[0]);
}

bool is_kept_in_place(const Graph& graph, TensorId output) {
  const Node* source = graph.producer(before_trimming(graph, output));
  return source != nullptr && append_of(graph, *source);
}

bool is_recurrent_state(const Graph& graph, TensorId state) {
  if (const Node* source = graph.producer(state))
    return source->is(Family::scan) ||
           (source->is_any({"Slice", "Pad"}) && reaches_a_convolution(graph, source->inputs[0]));
  return any_of(graph.tensor(state).consumers,
                [&](NodeId id) { return graph.node(id).is(Family::scan); }) ||
         reaches_a_convolution(graph, state);
}

int64_t private_bytes(const Tensor& tensor, Precision precision) {
  const DataType data = tensor.type.data;
  return data == DataType::f32 ? activation_bytes(precision) : ceil_div(bits_of(data), 8);
}

}  // namespace npusim
