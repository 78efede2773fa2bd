// A user's kernel becomes a kernel like any other: a position of its first output on each PE, with
// the DMA bringing the share of each input that belongs there.

#include "core/containers.hpp"
#include "graph/counts.hpp"
#include "machines/gpnpu/compiler/lower/families.hpp"

namespace npusim::gpnpu {
namespace {

Instructions alu_of(const KernelWork& work) { return alu(work.alu, work.nonlinear, work.divides); }

/// Where the first output's positions and its depth lie.
struct Arrangement {
  Grid grid;
  Layout layout;
  int64_t channel_axis = -1;  ///< Of a map.
};

/// A map has its channels first, or last if it looks like an interleaved image. Any other result
/// lies as its input does, if it has that shape.
Arrangement arrangement_of(KernelBuilder& builder, const Node& node) {
  const TensorId input = node.inputs[0];
  const Shape& shape = builder.graph.shape(node.outputs[0]);
  if (shape.size() == 4) {
    constexpr int64_t most_colours = 4;
    const bool interleaved =
        shape[3] <= most_colours && shape[1] > most_colours && shape[2] > most_colours;
    if (interleaved) return {Grid::maps(shape[0], shape[1], shape[2]), layout_of(shape, {3}), 3};
    return {Grid::maps(shape[0], shape[2], shape[3]), channel_layout(shape), 1};
  }
  if (builder.graph.shape(input) == shape) {
    const Layout layout = builder.natural_layout(input);
    return {builder.grid_of(input, layout), layout};
  }
  const Layout layout = wanted_layout(builder.graph, node.outputs[0]);
  return {Grid::list(positions_of(shape, layout)), layout};
}

/// An input's elements at one pixel of its own, if it is a map like the output; otherwise 0.
int64_t channels_of(const Shape& input, const Arrangement& place) {
  return place.channel_axis >= 0 && input.size() == 4 ? input[place.channel_axis] : 0;
}

/// An input that is larger than the output arrives with its pixels' phases as channels.
Reading read_share(KernelBuilder& builder, const Node& node, TensorId input, const Kernel& kernel,
                   const Arrangement& place) {
  const Shape& shape = builder.graph.shape(input);
  const int64_t channels = channels_of(shape, place);
  const bool is_alike = shape == builder.graph.shape(node.outputs[0]);
  const int64_t depth = std::max(ceil_div(product(shape), kernel.grid.positions()), channels);
  Reading reading = from_memory(builder.view(input), depth, 1);
  if (is_alike || channels * kernel.grid.positions() == product(shape))
    reading =
        builder.read(input, is_alike ? place.layout : layout_of(shape, {place.channel_axis}), 1);
  // Where the channels stay as they are, each needs only its own.
  if ((is_alike || channels == kernel.depth) && kernel.macs_per_output == 0) {
    reading.operand.depth = round_up(reading.operand.depth, is_alike ? 1 : kernel.depth);
    reading.operand.groups = std::min(reading.operand.depth, kernel.depth);
  }
  return reading;
}

/// The neighbours come over the mesh, and tiles overlap or use the border as for a convolution.
void add_window(const KernelCost& cost, const Kernel& kernel, double phases, Operand& operand) {
  const double step = kernel.grid.is_list() ? phases : std::sqrt(phases);
  const auto reach = [&](int64_t side) { return ceil_to_int(real(side) / step - 1e-9); };
  const int64_t rows = kernel.grid.is_list() ? 1 : reach(cost.window_rows);
  const int64_t cols = reach(kernel.grid.is_list() ? std::max(cost.window_rows, cost.window_cols)
                                                   : cost.window_cols);
  Stencil& stencil = operand.stencil;
  stencil.halo = {rows - 1, cols - 1};
  stencil.taps = real(rows * cols);
  stencil.row_taps = real(rows);
  if (stencil.halo.is_none()) return;
  stencil.gathers =
      cost.total.neighbours > 0 || cost.is_measured
          ? cost.total.neighbours / (real(kernel.grid.positions()) * real(operand.depth))
          : stencil.taps - 1;
}

}  // namespace

void lower_custom(KernelBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph;
  const KernelCost cost = graph.kernel_cost(node);
  const TensorId output = node.outputs[0];
  const bool is_exact = states_its_whole_cost(graph, node);
  if (is_pointwise_kernel(graph, node)) {
    Instructions work = alu_of(cost.per_output);
    work.add(alu_of(cost.per_input));
    return lower_pointwise_kernel(builder, node, work, is_exact, cost.scratch);
  }

  const Arrangement place = arrangement_of(builder, node);
  const auto& [grid, layout, channel_axis] = place;
  Kernel kernel =
      builder.kernel(Kernel::Form::dense, grid, ceil_div(cost.outputs, grid.positions()));
  kernel.macs_per_output = ceil_to_int(cost.total.macs / real(cost.outputs));
  kernel.scratch = cost.scratch;
  kernel.per_output = alu_of(cost.per_output);
  if (cost.is_measured && kernel.macs_per_output > 0) {
    // The measured cycles include those of the MACs.
    Instructions products;
    products.mac = real(ceil_div(kernel.macs_per_output, builder.chip.macs_per_pe));
    products.drain = 1;
    kernel.per_output.simple = std::max(
        kernel.per_output.simple - issue_cycles(products, kernel.precision, builder.chip).mac, 0.0);
  }
  if (!is_exact) kernel.per_output = rounded(kernel.per_output, kernel.precision);

  std::vector readings{read_share(builder, node, node.inputs[0], kernel, place)};
  Operand& main = readings[0].operand;
  const Shape& input = graph.shape(node.inputs[0]);
  const double inputs_per_position = ratio(product(input), grid.positions());
  const int64_t channels = channels_of(input, place);
  add_window(cost, kernel, channels > 0 ? std::max(inputs_per_position / real(channels), 1.0) : 1,
             main);
  main.addresses = cost.total.addresses / real(grid.positions());
  main.in_place = main.in_place && main.addresses == 0;
  if (main.groups == kernel.depth && main.groups > 1) kernel.form = Kernel::Form::channelwise;
  // Work on the inputs is shared out as the outputs are, unless those are too few to share it.
  const bool reduces =
      kernel.macs_per_output == 0 && main.depth > kernel.depth && main.stencil.halo.is_none();
  if (reduces) {
    kernel.form = Kernel::Form::depth_reduction;
    kernel.per_input = alu_of(cost.per_input);
  } else {
    kernel.per_output.add(alu_of(cost.per_input), inputs_per_position / real(kernel.depth));
  }

  for (size_t i = 1; i < node.inputs.size(); ++i) {
    const TensorId operand = node.inputs[i];
    if (broadcasts_to(graph.shape(operand), graph.shape(output)) && kernel.macs_per_output == 0) {
      add_broadcast_operand(builder, operand, graph.shape(output), layout, kernel, readings);
    } else if (graph.tensor(operand).is_constant() || graph.elements(operand) < grid.positions()) {
      add_weights(builder, node, operand, kernel, readings);
    } else {
      readings.push_back(read_share(builder, node, operand, kernel, place));
    }
  }
  if (node.outputs.size() == 1) return builder.add(kernel, readings, output, layout);
  int64_t element_bytes = 1;
  for (const TensorId id : node.outputs)
    element_bytes = std::max(element_bytes, builder.element_bytes(id));
  kernel.result_in_place = false;
  builder.show_parts(builder.add(kernel, readings, element_bytes, cost.outputs), node.outputs);
}

}  // namespace npusim::gpnpu
