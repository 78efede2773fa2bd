// A Concat or a scatter onto a cache. Only the new rows move, and the rest stays where it is.
#include "core/containers.hpp"
#include "graph/state.hpp"
#include "machines/gpnpu/compiler/lower/families.hpp"

namespace npusim::gpnpu {
namespace {

/// The kernel that makes the rows writes them to their place, unless something else reads them too.
View placed_rows(KernelBuilder& builder, const Node& node, TensorId rows) {
  const Graph& graph = builder.graph;
  const TensorId positions = node.is("TensorScatter") ? node.inputs.back() : node.inputs[1];
  if (builder.owns(rows) && builder.age_of(rows) >= builder.age_of(positions))
    return builder.view(rows);
  const Layout layout = builder.natural_layout(rows);
  Kernel kernel = builder.kernel(Kernel::Form::channelwise, builder.grid_of(rows, layout),
                                 depth_of(graph.shape(rows), layout));
  kernel.per_output = alu(builder.chip.copy);
  kernel.per_tile = alu(builder.chip.address);
  std::vector readings{builder.read(rows, layout, 0)};
  if (positions != rows) {
    readings.push_back(builder.read(positions, ~Layout(), 1));
    readings.back().operand.broadcast = true;
  }
  return builder.add(kernel, readings, builder.element_bytes(rows));
}

}  // namespace

void lower_append(KernelBuilder& builder, const Node& node, TensorId rows) {
  const Graph& graph = builder.graph;
  const bool is_in_place = updates_in_place(graph, node);
  const View written =
      node.is("Concat") && !is_in_place ? builder.view(rows) : placed_rows(builder, node, rows);
  if (is_in_place) {
    const TensorId cache = append_of(graph, node).value().cache;
    Kernel& kernel = builder.export_result(written, cache);
    // A cache of another width has a scale for each head.
    if (builder.external_bytes(cache) != builder.element_bytes(rows))
      kernel.per_output.simple += builder.chip.rescale;
  }
  View all{builder.view(node.inputs[0]).slices, std::nullopt, false};
  if (!node.is("Concat")) {
    const double kept = 1 - ratio(graph.elements(rows), graph.elements(node.outputs[0]));
    for (Slice& slice : all.slices) slice.elements *= kept;
    if (kept <= 0) all.slices.clear();
  }
  append(all.slices, written.slices);
  builder.set_view(node.outputs[0], all);
}

}  // namespace npusim::gpnpu
