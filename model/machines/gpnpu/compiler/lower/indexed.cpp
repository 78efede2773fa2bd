// Gathers, scatters and samplers. The DMA computes their addresses at run time.
#include "core/containers.hpp"
#include "graph/geometry.hpp"
#include "machines/gpnpu/compiler/lower/families.hpp"

namespace npusim::gpnpu {
namespace {

/// Elements that the DMA fetches by one run-time address, and such fetches for one output.
struct Indexing {
  double run = 1;
  int64_t samples = 1;
};

Indexing indexing_of(const Graph& graph, const Node& node) {
  const Shape& data = graph.shape(node.inputs[0]);
  const int64_t indices = graph.elements(node.inputs[1]);
  if (node.is("Gather")) {
    const int64_t axis = normalize_axis(node.attributes.integer("axis", 0), count_of(data));
    return {real(span_of(data, axis + 1, count_of(data))), 1};
  }
  if (node.is_any({"GatherND", "ScatterND"})) {
    const int64_t moved = graph.elements(node.is("GatherND") ? node.outputs[0] : node.inputs[2]);
    return {ratio(moved, indices / graph.shape(node.inputs[1]).back()), 1};
  }
  if (node.is("ReverseSequence")) return {real(span_of(data, 2, count_of(data))), 1};
  if (node.is("GridSample")) return {real(data[1]), taps_of_a_sample(graph.signature(node))};
  if (node.is("RoiAlign")) {
    const int64_t given = node.attributes.integer("sampling_ratio", 0);
    const int64_t per_axis = given == 0 ? 2 : given;
    return {real(data[1]), 4 * per_axis * per_axis};
  }
  return {};
}

}  // namespace

void lower_indexed(KernelBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph;
  const TensorId output = node.outputs[0];
  if (node.is("TensorScatter")) return lower_append(builder, node, node.inputs[1]);
  if (node.is("Gather") && graph.tensor(node.inputs[1]).is_constant() &&
      graph.elements(node.inputs[1]) == 1) {
    const Shape& shape = graph.shape(node.inputs[0]);
    const int64_t axis = normalize_axis(node.attributes.integer("axis", 0), count_of(shape));
    return builder.set_view(
        output, part_of({builder.view(node.inputs[0]).slices, std::nullopt, false}, shape, axis, 0,
                        1, output));
  }
  const Layout layout = node.is_any({"GridSample", "RoiAlign"})
                            ? channel_layout(graph.shape(output))
                            : wanted_layout(graph, output);
  Kernel kernel = rearranging(builder, output, layout);
  const int64_t positions = kernel.grid.positions();
  const auto spread = [&](TensorId tensor) {
    const int64_t depth = ceil_div(graph.elements(tensor), positions);
    return from_memory(builder.view(tensor), depth, depth);
  };
  const Indexing indexing = indexing_of(graph, node);
  std::vector<Reading> readings;
  if (node.inputs.size() == 3 && !node.is("RoiAlign")) {
    // A scatter copies its data, and places the updates by their addresses.
    readings = {spread(node.inputs[2]), spread(node.inputs[0])};
    readings[0].operand.addresses = ratio(graph.elements(node.inputs[2]), positions) / indexing.run;
  } else if (node.is("MaxUnpool")) {
    readings = {spread(node.inputs[0])};
    readings[0].operand.addresses = ratio(graph.elements(node.inputs[0]), positions);
  } else if (node.is("OneHot")) {
    readings = {spread(node.inputs[0])};
  } else {
    readings = {from_memory(builder.view(node.inputs[0]),
                            checked_mul(kernel.depth, indexing.samples), kernel.depth)};
    readings[0].operand.addresses = real(readings[0].operand.depth) / indexing.run;
  }
  if (!node.is("OneHot")) readings.push_back(spread(node.inputs[1]));
  if (node.is("RoiAlign")) readings.push_back(spread(node.inputs[2]));
  if (indexing.samples > 1)
    kernel.per_output =
        rounded(alu(builder.chip.filter_tap * real(indexing.samples)), kernel.precision);
  kernel.per_tile = alu(builder.chip.address * real(indexing.samples));
  builder.add(kernel, readings, output, layout);
}

}  // namespace npusim::gpnpu
