// Convolutions, pools and matrix products: a position on each PE, with channels along its LRM.
#include "core/containers.hpp"
#include "graph/geometry.hpp"
#include "graph/storage.hpp"
#include "machines/gpnpu/compiler/lower/families.hpp"

namespace npusim::gpnpu {
namespace {

using Form = Kernel::Form;
using Role = Contraction::Role;

Grid output_grid(const Window& window, int64_t batch) {
  int64_t images = batch;
  for (size_t axis = 2; axis < window.axes.size(); ++axis) images *= window.from_last(axis).output;
  return Grid::maps(images, window.from_last(1).output, window.from_last(0).output);
}

/// Windows without padding also read the pixels around those that lie under their outputs.
void add_unpadded_rim(const Window& window, int64_t maps, const Grid& grid, Reading& reading) {
  double needed = real(maps);
  for (const WindowAxis& axis : window.axes) {
    const int64_t last = (axis.output - 1) * axis.stride + axis.extent() - axis.pad_before;
    needed *= real(std::min({axis.input, last, axis.output * axis.kernel}));
  }
  double shown = 0;
  for (const Slice& slice : reading.view.slices) shown += slice.elements;
  needed = std::min(needed, shown);
  if (needed > real(reading.operand.depth) * real(grid.positions()) + 0.5)
    reading.operand.touched = needed / shown;
}

/// The DMA loads a stride's phases as channels, and the mesh supplies the window's other taps.
/// Along an axis that does not lie across the PEs, the DMA loads every tap.
Reading read_through(KernelBuilder& builder, TensorId input, const Window& window,
                     const Grid& grid) {
  Reading reading = builder.read(input, channel_layout(builder.graph.shape(input)), window.groups);
  Operand& operand = reading.operand;
  int64_t phases = 1;
  int64_t dilation = 1;
  for (size_t index = 0; index < window.axes.size(); ++index) {
    const WindowAxis axis = window.from_last(index);
    const bool across = index < 2 && axis.output > 1;
    phases *= across ? std::min(axis.stride, axis.kernel) : axis.kernel;
    operand.in_place = operand.in_place && axis.stride == 1 && axis.input == axis.output;
    if (!across) continue;
    int64_t& halo =
        index == 0 || grid.is_list() ? operand.stencil.halo.cols : operand.stencil.halo.rows;
    halo = ceil_div(axis.extent(), axis.stride) - 1;
    if (index == 1 && !grid.is_list())
      operand.stencil.row_taps = ratio(axis.kernel, std::min(axis.stride, axis.kernel));
    dilation = std::max(dilation, axis.dilation);
  }
  operand.depth = checked_mul(operand.depth, phases);
  operand.in_place = operand.in_place && phases == 1;
  operand.stencil.taps = ratio(window.taps(), phases);
  operand.stencil.gathers = operand.stencil.taps - 1;
  operand.stencil.hops = operand.stencil.gathers * real(dilation - 1);
  const Shape& shape = builder.graph.shape(input);
  add_unpadded_rim(window, shape[0] * shape[1], grid, reading);
  return reading;
}

/// Each input pixel yields a stride-sized block of output pixels, so a transposed convolution is an
/// ordinary one on the input's grid whose channels the DMA interleaves as it stores them.
Window as_convolution(Window window, int64_t& blocks) {
  for (WindowAxis& axis : window.axes) {
    blocks = checked_mul(blocks, axis.stride);
    axis.kernel = std::min(axis.kernel, ceil_div(axis.extent(), axis.stride));
    axis.output = std::max(axis.input, ceil_div(axis.output, axis.stride));
    axis.stride = 1;
  }
  return window;
}

Layout summed_or_batched(const Shape& shape, const Contraction::Roles& roles, Role across) {
  Axes axes;
  for (int64_t axis = 0; axis < count_of(roles); ++axis) {
    if (roles[axis] != across) axes.push_back(axis);
  }
  return layout_of(shape, axes);
}

void skip_zeros(const KernelBuilder& builder, const Node& node, Kernel& kernel) {
  const double share = share_of_zeros_skipped(node, builder.chip.sparsity);
  if (share == 0) return;
  kernel.macs_per_output = ceil_to_int(real(kernel.macs_per_output) * (1 - share));
  kernel.skips.push_back({Skip::Kind::zero_weights, builder.nodes(), share});
}

}  // namespace

void add_weights(KernelBuilder& builder, const Node& node, TensorId weights, Kernel& kernel,
                 std::vector<Reading>& readings) {
  const Tensor& tensor = builder.graph.tensor(weights);
  if (tensor.is_constant()) {
    const Bytes stored = stored_size(builder.graph, node, weights, kernel.precision);
    kernel.weights += stored;
    if (kernel.macs_per_output > 0)
      kernel.scales_per_output = scales_of(node, kernel.precision, kernel.macs_per_output);
    skip_zeros(builder, node, kernel);
    const bool turns_share = node.turn > 0 && tensor.consumers.size() > 1;
    if (!turns_share && builder.weights_to_hold.count(weights) == 0) {
      kernel.saved_weights +=
          builder.chip.decompresses ? saved_by_compression(node, stored) : Bytes();
      return;
    }
    readings.push_back(builder.read_held_weights(weights, std::exchange(kernel.weights, Bytes())));
  } else {
    readings.push_back(builder.read(weights, ~Layout(), kernel.depth));
  }
  readings.back().operand.broadcast = true;
}

void lower_convolution(KernelBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph;
  const Shape& input = graph.shape(node.inputs[0]);
  const Shape& output = graph.shape(node.outputs[0]);
  int64_t blocks = 1;
  Window window = window_of(graph.signature(node));
  if (node.is("ConvTranspose")) window = as_convolution(window, blocks);

  const int64_t channels_per_group = input[1] / window.groups;
  const bool depthwise =
      channels_per_group == 1 && output[1] == input[1] && window.groups > 1 && blocks == 1;
  Kernel kernel = builder.kernel(depthwise ? Form::channelwise : Form::dense,
                                 output_grid(window, input[0]), checked_mul(output[1], blocks));
  kernel.macs_per_output = checked_mul(channels_per_group, window.taps());
  kernel.per_output = rounded({}, kernel.precision);
  kernel.weights = channel_parameters(kernel.precision, output[1]);
  std::vector readings{read_through(builder, node.inputs[0], window, kernel.grid)};
  add_weights(builder, node, node.inputs[1], kernel, readings);
  if (node.inputs.size() > 2 && !graph.tensor(node.inputs[2]).is_constant()) {
    add_weights(builder, node, node.inputs[2], kernel, readings);
  }
  const bool in_place = blocks == 1 && kernel.grid.positions() * kernel.depth == product(output);
  builder.add(kernel, readings, node.outputs[0],
              in_place ? std::optional(channel_layout(output)) : std::nullopt);
}

void lower_pool(KernelBuilder& builder, const Node& node) {
  const Shape& output = builder.graph.shape(node.outputs[0]);
  const Window window = window_of(builder.graph.signature(node));
  Kernel kernel = builder.kernel(Form::channelwise, output_grid(window, output[0]), output[1]);
  Reading reading = read_through(builder, node.inputs[0], window, kernel.grid);
  double combines = real(window.taps() - 1);
  if (reading.operand.depth == kernel.depth) {
    // Without a stride, neighbours share their sums along a row, and then along a column.
    Stencil& stencil = reading.operand.stencil;
    combines = real(window.from_last(0).kernel + window.from_last(1).kernel - 2);
    if (stencil.gathers > 0) stencil.hops *= combines / stencil.gathers;
    stencil.gathers = combines;
  }
  kernel.per_output.add(alu(node.op->arithmetic),
                        std::max(combines, 1.0) * real(count_of(node.outputs)));
  if (node.is("LpPool")) kernel.per_output.nonlinear += 1;
  if (!node.is("MaxPool")) kernel.per_output = rounded(kernel.per_output, kernel.precision);
  builder.add(kernel, {reading}, node.outputs[0], channel_layout(output));
  if (node.outputs.size() > 1) builder.share_result(node.outputs);
}

void lower_matrix_product(KernelBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph;
  const Contraction product = contraction_of(graph.signature(node));
  const bool left_constant = graph.tensor(node.inputs[0]).is_constant();
  const bool right_constant = graph.tensor(node.inputs[1]).is_constant();
  // One operand's rows go across the PEs, and the other is broadcast as weights.
  const bool left_across =
      left_constant == right_constant ? product.m >= product.n : right_constant;
  const Role across = left_across ? Role::m : Role::n;
  const TensorId rows = node.inputs[left_across ? 0 : 1];
  const Layout layout =
      summed_or_batched(graph.shape(rows), left_across ? product.left : product.right, across);
  const Layout result = summed_or_batched(product.result_shape, product.result, across);

  Kernel kernel = builder.kernel(Form::dense, builder.grid_of(rows, layout),
                                 depth_of(product.result_shape, result));
  kernel.macs_per_output = product.k;
  kernel.per_output = rounded({}, kernel.precision);
  if (left_constant || right_constant)
    kernel.weights = channel_parameters(kernel.precision, kernel.depth);
  std::vector readings{builder.read(rows, layout, product.batch)};
  add_weights(builder, node, node.inputs[left_across ? 1 : 0], kernel, readings);
  if (node.inputs.size() > 2) {
    const TensorId bias = node.inputs[2];
    if (!graph.tensor(bias).is_constant() || graph.elements(bias) > kernel.depth) {
      add_broadcast_operand(builder, bias, product.result_shape, result, kernel, readings);
      kernel.per_output.simple += builder.chip.rescale;
    }
  }
  builder.add(kernel, readings, node.outputs[0], result);
}

/// Each expert that some token chose has its own partitions, and the DMA gathers its rows there.
void lower_expert_product(KernelBuilder& builder, const Node& node) {
  const Routing routing = routing_of(builder.graph.signature(node));
  Kernel kernel =
      builder.kernel(Form::dense, Grid::list(routing.rows_of_each()), routing.experts * routing.n);
  kernel.macs_per_output = routing.k;
  kernel.per_output = rounded({}, kernel.precision);
  std::vector readings{
      from_memory(builder.view(node.inputs[0]), routing.experts * routing.k, routing.experts),
      from_memory(builder.view(node.inputs[2]), routing.experts, routing.experts)};
  readings[0].operand.addresses = real(routing.experts);
  readings[0].operand.keeps_order = false;
  kernel.weights = stored_size(node, kernel.precision, kernel.depth * routing.k, routing.k);
  kernel.scales_per_output = scales_of(node, kernel.precision, routing.k);
  if (builder.chip.decompresses) kernel.saved_weights = saved_by_compression(node, kernel.weights);
  skip_zeros(builder, node, kernel);
  const double chosen = ratio(routing.experts, builder.graph.shape(node.inputs[1])[0]);
  if (chosen < 1)
    kernel.skips.push_back({Skip::Kind::unchosen_experts, builder.nodes(), 1 - chosen});
  builder.add(kernel, readings, node.outputs[0], std::nullopt);
}

}  // namespace npusim::gpnpu
