// Reductions, and the softmaxes and norms that are built from them.
#include "core/containers.hpp"
#include "graph/counts.hpp"
#include "graph/geometry.hpp"
#include "machines/gpnpu/compiler/lower/families.hpp"

namespace npusim::gpnpu {
namespace {

using Form = Kernel::Form;

/// A tensor laid out so that some axes lie along the LRM, as separate groups of them.
struct Lines {
  TensorId tensor;
  Layout layout;
  Grid grid;
  int64_t depth;
  int64_t groups;
};

Lines lines_along(KernelBuilder& builder, TensorId tensor, const Axes& axes) {
  const Shape& shape = builder.graph.shape(tensor);
  const Layout needed = layout_of(shape, axes);
  const Layout present = builder.view(tensor).layout.value_or(needed);
  const Layout layout = (present & needed) == needed ? present : needed;
  const int64_t depth = depth_of(shape, layout);
  return {tensor, layout, builder.grid_of(tensor, layout), depth, depth / depth_of(shape, needed)};
}

/// One statistic of each line.
View add_statistic(KernelBuilder& builder, const Lines& lines, Reading reading,
                   const Instructions& per_input, const Instructions& per_output, int64_t words) {
  Kernel kernel = builder.kernel(Form::depth_reduction, lines.grid, lines.groups);
  kernel.per_input = per_input;
  kernel.per_output = per_output;
  reading.operand.groups = lines.groups;
  return builder.add(kernel, {std::move(reading)}, words * kWordBytes);
}

Kernel applying(KernelBuilder& builder, const Lines& lines, const Instructions& work) {
  Kernel kernel = builder.kernel(Form::channelwise, lines.grid, lines.depth);
  kernel.per_output = work;
  return kernel;
}

/// The scale and the bias of a norm, whether constant or computed.
void add_affine(KernelBuilder& builder, const Pattern& pattern, Kernel& kernel,
                std::vector<Reading>& readings) {
  for (const NodeId id : pattern.nodes) {
    for (const TensorId input : builder.graph.node(id).inputs) {
      if (!builder.graph.tensor(input).is_constant() || builder.graph.elements(input) == 1)
        continue;
      kernel.weights += Bytes(builder.graph.elements(input)) * kWordBytes;
    }
  }
  for (size_t i = 1; i < pattern.inputs.size(); ++i) {
    readings.push_back(builder.read(pattern.inputs[i], ~Layout(), 0));
    readings.back().operand.broadcast = true;
  }
}

/// A norm squares each value and sums the squares. One that `centres` sums the values too.
Instructions summing_work(const KernelCosts& costs, bool centres) {
  Instructions work = alu(operator_named("Mul").arithmetic);
  work.simple += costs.reduce_step * (centres ? 2 : 1);
  return work;
}

Instructions finishing_work(const Node& node, Precision precision, const KernelCosts& costs) {
  if (node.is_any({"ArgMax", "ArgMin", "ReduceMax", "ReduceMin", "GlobalMaxPool"}))
    return alu(costs.copy);
  const bool root_or_log =
      node.is_any({"ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "GlobalLpPool"});
  return rounded(alu(0, root_or_log ? 1 : 0), precision);
}

/// The layout of a reduction's result, where `axes` were along the LRM.
Layout after_reducing(const Shape& input, Layout layout, const Axes& axes, const Shape& output) {
  Axes depth_axes;
  int64_t kept = 0;
  for (int64_t axis = 0; axis < count_of(input); ++axis) {
    if (contains(axes, axis) && output.size() < input.size()) continue;
    if (layout[axis]) depth_axes.push_back(kept);
    ++kept;
  }
  return layout_of(output, depth_axes);
}

}  // namespace

void lower_reduction(KernelBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph;
  const TensorId input = node.inputs[0];
  const Shape& shape = graph.shape(input);
  const Shape& output = graph.shape(node.outputs[0]);
  const Axes axes = reduced_axes(graph.signature(node));
  const Layout reduced = layout_of(shape, axes);
  const std::optional<Layout> present = builder.view(input).layout;

  if (present && reduced.any() && (*present & reduced).none() && !node.is_any({"TopK", "CumSum"})) {
    Kernel kernel = builder.kernel(Form::position_reduction, builder.grid_of(input, *present),
                                   depth_of(shape, *present));
    kernel.per_input = alu(node.op->arithmetic);
    kernel.per_tile = finishing_work(node, kernel.precision, builder.chip);
    kernel.folded_positions = depth_of(shape, reduced);
    builder.add(kernel, {builder.read(input, *present, 0)}, node.outputs[0], std::nullopt);
    return;
  }
  const Lines lines = lines_along(builder, input, axes);
  const Layout layout = after_reducing(shape, lines.layout, axes, output);
  Kernel kernel = builder.kernel(Form::depth_reduction, lines.grid, depth_of(output, layout));
  kernel.per_input = alu(node.op->arithmetic);
  kernel.per_output = finishing_work(node, kernel.precision, builder.chip);
  if (node.is("CumSum")) kernel.form = Form::channelwise;
  if (node.is("TopK")) {
    const int64_t k = node.attributes.integer("k");
    // A few winners are cheaper to find one after another, each as a running maximum.
    kernel.per_input = alu(std::min(selection_work(kernel.precision, builder.chip).simple,
                                    real(k) * builder.chip.select_round));
    kernel.per_output = alu(2 * builder.chip.copy + builder.chip.sort_step * std::log2(real(k)));
    kernel.ranked = k;
  }
  builder.add(kernel, {builder.read(input, lines.layout, node.is("CumSum") ? 0 : lines.groups)},
              node.outputs[0], layout);
  if (node.outputs.size() > 1) builder.share_result(node.outputs);
}

void lower_softmax(KernelBuilder& builder, const Node& node) {
  const Lines lines =
      lines_along(builder, node.inputs[0], reduced_axes(builder.graph.signature(node)));
  const Reading input = builder.read(lines.tensor, lines.layout, 0);
  const KernelCosts& costs = builder.chip;
  const View largest = add_statistic(builder, lines, input, alu(costs.reduce_step), {}, 1);
  if (node.is("Hardmax")) {
    builder.add(applying(builder, lines, alu(2 * costs.reduce_step)),
                {input, builder.read(largest, 0)}, node.outputs[0], lines.layout);
    return;
  }
  const View powers = builder.add(applying(builder, lines, alu(costs.softmax_element, 1)),
                                  {input, builder.read(largest, 0)}, kWordBytes);
  const View scale = add_statistic(builder, lines, builder.read(powers, 0), alu(costs.reduce_step),
                                   alu(0, 0, 1), 1);
  builder.add(
      applying(builder, lines, rounded(alu(operator_named("Mul").arithmetic), builder.precision())),
      {builder.read(powers, 0), builder.read(scale, 0)}, node.outputs[0], lines.layout);
}

void lower_axis_norm(KernelBuilder& builder, const Pattern& pattern) {
  const bool centres = pattern.kind == Pattern::Kind::layer_norm;
  const Lines lines = lines_along(builder, pattern.inputs[0], pattern.axes);
  const Reading input = builder.read(lines.tensor, lines.layout, 0);
  const KernelCosts& costs = builder.chip;
  // One pass sums the values and their squares; a second centres, scales and adds the bias.
  const View statistics = add_statistic(builder, lines, input, summing_work(costs, centres),
                                        alu(costs.norm_statistic, 1), centres ? 2 : 1);
  Kernel kernel = applying(
      builder, lines, rounded(alu(costs.norm_element / (centres ? 1 : 2)), builder.precision()));
  std::vector readings{input, builder.read(statistics, 0)};
  add_affine(builder, pattern, kernel, readings);
  builder.add(kernel, readings, pattern.outputs[0], lines.layout);
}

void lower_group_norm(KernelBuilder& builder, const Pattern& pattern) {
  const TensorId input = pattern.inputs[0];
  const Shape& shape = builder.graph.shape(input);
  const Layout layout = channel_layout(shape);
  const Grid grid =
      shape.size() == 4 ? Grid::maps(shape[0], shape[2], shape[3]) : builder.grid_of(input, layout);

  Kernel sums = builder.kernel(Form::position_reduction, grid, pattern.groups);
  sums.per_input = summing_work(builder.chip, true);
  sums.per_tile = alu(builder.chip.norm_statistic, 1);
  sums.folded_positions = span_of(shape, 2, count_of(shape));
  const View statistics = builder.add(sums, {builder.read(input, layout, pattern.groups)},
                                      2 * kWordBytes, shape[0] * pattern.groups);

  Kernel kernel = builder.kernel(Form::channelwise, grid, shape[1]);
  kernel.per_output = rounded(alu(builder.chip.norm_element), kernel.precision);
  std::vector readings{builder.read(input, layout, 0), builder.read(statistics, 0)};
  readings[1].operand.broadcast = true;
  add_affine(builder, pattern, kernel, readings);
  builder.add(kernel, readings, pattern.outputs[0], layout);
}

}  // namespace npusim::gpnpu
