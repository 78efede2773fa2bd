// Recurrent layers and Fourier transforms.
#include "graph/geometry.hpp"
#include "graph/storage.hpp"
#include "machines/gpnpu/compiler/lower/families.hpp"

namespace npusim::gpnpu {
namespace {

/// What the inputs add to the gates needs no earlier step, so it is one product over all steps. Its
/// results keep 16 bits until the recurrent term is added.
View add_input_terms(KernelBuilder& builder, const Node& node, const Recurrence& sizes) {
  const Graph& graph = builder.graph;
  const Layout layout = layout_of(graph.shape(node.inputs[0]), {2});
  Kernel kernel = builder.kernel(Kernel::Form::dense, builder.grid_of(node.inputs[0], layout),
                                 sizes.directions * sizes.gates * sizes.hidden);
  kernel.macs_per_output = sizes.inputs;
  kernel.per_output = rounded({}, kernel.precision);
  kernel.weights = channel_parameters(kernel.precision, kernel.depth);
  std::vector readings{builder.read(node.inputs[0], layout, 1)};
  add_weights(builder, node, node.inputs[1], kernel, readings);
  return builder.add(kernel, readings, 2);
}

}  // namespace

void lower_recurrent(KernelBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph;
  const Recurrence sizes = recurrence_of(graph.signature(node));
  const View terms = add_input_terms(builder, node, sizes);

  Kernel kernel = builder.kernel(Kernel::Form::recurrent, Grid::list(sizes.steps * sizes.batch),
                                 sizes.directions * sizes.hidden);
  kernel.recurrence = {
      sizes.steps,      sizes.batch,
      sizes.hidden,     sizes.gates,
      sizes.directions, stored_size(node, kernel.precision, sizes.hidden, sizes.hidden)};
  // Each gate's sum is rescaled, and so is the new state.
  kernel.per_output = alu(node.op->arithmetic);
  kernel.per_output.add(rounded({}, kernel.precision), real(sizes.gates + 1));
  const auto whole = [&](TensorId id) {
    return from_memory(builder.view(id), graph.elements(id), 1);
  };
  const TensorId weights = node.inputs[2];
  std::vector readings{
      from_memory(terms, kernel.depth * sizes.gates, 1),
      graph.tensor(weights).is_constant()
          ? builder.read_held_weights(weights, stored_size(graph, node, weights, kernel.precision))
          : whole(weights)};
  for (size_t i = 3; i < node.inputs.size(); ++i) {
    if (!graph.tensor(node.inputs[i]).is_constant()) readings.push_back(whole(node.inputs[i]));
  }
  // Where only the last state is read, each step overwrites the one before.
  const Tensor& history = graph.tensor(node.outputs[0]);
  const bool keeps_history = history.is_output || !history.consumers.empty();
  const View states = builder.add(kernel, readings, builder.element_bytes(node.outputs[0]),
                                  graph.elements(node.outputs[keeps_history ? 0 : 1]));
  builder.show_parts(states, node.outputs);
}

/// Each line of the transform lies along one PE's LRM, or is shared by the partitions of a short
/// list. The butterflies run on the ALU, and the twiddle factors come over the broadcast.
void lower_fourier(KernelBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph;
  const Transform transform = transform_of(graph.signature(node));
  Kernel kernel = builder.kernel(Kernel::Form::depth_reduction, Grid::list(transform.lines()),
                                 transform.outputs());
  kernel.per_output =
      rounded(alu(transform.operations / real(transform.outputs())), kernel.precision);
  kernel.weights = Bytes(transform.length) * kWordBytes;
  std::vector readings{from_memory(builder.view(node.inputs[0]), transform.inputs, 1)};
  // Frames overlap, so the DMA reads samples again.
  readings[0].operand.touched =
      real(transform.lines()) * ratio(transform.inputs, graph.elements(node.inputs[0]));
  if (node.inputs.size() > 1) add_weights(builder, node, node.inputs[1], kernel, readings);
  builder.add(kernel, readings, node.outputs[0],
              layout_of(transform.result, {transform.axis, count_of(transform.result) - 1}));
}

}  // namespace npusim::gpnpu
