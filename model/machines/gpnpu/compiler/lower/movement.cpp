// Data movement. What the DMA can do with an address pattern is a view; the rest goes through the
// array.
#include "core/containers.hpp"
#include "graph/geometry.hpp"
#include "machines/gpnpu/compiler/lower/families.hpp"

namespace npusim::gpnpu {
namespace {

using Form = Kernel::Form;

/// Beyond this, a concatenation is copied into one buffer.
constexpr size_t kMostSlices = 64;

/// `layout` for a tensor that differs in the sizes of its depth axes.
Layout resized(Layout layout, const Shape& shape) {
  return of_operand(shape, shape.size(), layout);
}

void add_copy(KernelBuilder& builder, const View& source, TensorId output, double crossing = 0) {
  const Layout layout = wanted_layout(builder.graph, output);
  Kernel kernel = rearranging(builder, output, layout);
  kernel.per_output.crossing = crossing;
  builder.add(kernel, {from_memory(source, kernel.depth, kernel.depth)}, output, layout);
}

/// Whether only operators of these families read a tensor, behind reshapes and transpositions.
bool feeds_only(const Graph& graph, TensorId tensor, std::initializer_list<Family> families,
                int steps_left = 4) {
  return !graph.tensor(tensor).is_output && all_of(graph.tensor(tensor).consumers, [&](NodeId id) {
    const Node& node = graph.node(id);
    if (contains(families, node.op->family)) return true;
    return (node.is(Family::reshape) || node.is("Transpose")) && steps_left > 0 &&
           feeds_only(graph, node.outputs[0], families, steps_left - 1);
  });
}

void lower_transpose(KernelBuilder& builder, const Node& node) {
  const TensorId input = node.inputs[0];
  const Shape& shape = builder.graph.shape(input);
  Axes order = permutation_of(builder.graph.signature(node));
  View view = builder.view(input);
  view.sole = builder.owns(input);
  if (view.layout) view.layout = transposed(shape, *view.layout, order);
  order.erase(
      std::remove_if(order.begin(), order.end(), [&](int64_t axis) { return shape[axis] == 1; }),
      order.end());
  const bool keeps_order = view.layout || std::is_sorted(order.begin(), order.end());
  view.is_shuffled = view.is_shuffled || !keeps_order;
  // A matrix product loads or broadcasts its operands in any order.
  if (keeps_order || feeds_only(builder.graph, node.outputs[0], {Family::matrix_product})) {
    builder.set_view(node.outputs[0], view);
    return;
  }
  // Whole rows move by their addresses alone. Otherwise each word crosses half its tile.
  const bool keeps_rows = order.back() == *std::max_element(order.begin(), order.end());
  const double words = ratio(builder.element_bytes(input), kWordBytes);
  add_copy(builder, view, node.outputs[0], keeps_rows ? 0 : words);
}

void lower_concat(KernelBuilder& builder, const Node& node) {
  const Shape& shape = builder.graph.shape(node.outputs[0]);
  const int64_t axis = normalize_axis(node.attributes.integer("axis"), count_of(shape));
  View joined;
  joined.layout = builder.view(node.inputs[0]).layout;
  if (joined.layout) joined.layout = resized(joined.layout->set(axis), shape);
  for (const TensorId input : node.inputs) {
    const View& part = builder.view(input);
    append(joined.slices, part.slices);
    if (joined.layout && part.layout != resized(*joined.layout, builder.graph.shape(input)))
      joined.layout.reset();
    const bool joins_positions =
        part.layout && !(*part.layout)[axis] && builder.graph.shape(input)[axis] > 1;
    joined.is_shuffled = joined.is_shuffled || part.is_shuffled || joins_positions;
  }
  if (joined.slices.size() > kMostSlices) {
    add_copy(builder, joined, node.outputs[0]);
  } else {
    builder.set_view(node.outputs[0], joined);
  }
}

void lower_split(KernelBuilder& builder, const Node& node) {
  const Shape& shape = builder.graph.shape(node.inputs[0]);
  const int64_t axis = normalize_axis(node.attributes.integer("axis", 0), count_of(shape));
  int64_t begin = 0;
  for (const TensorId output : node.outputs) {
    const int64_t end = begin + builder.graph.shape(output)[axis];
    builder.set_view(output,
                     part_of(builder.view(node.inputs[0]), shape, axis, begin, end, output));
    begin = end;
  }
}

void lower_slice(KernelBuilder& builder, const Node& node) {
  Shape shape = builder.graph.shape(node.inputs[0]);
  View view = builder.view(node.inputs[0]);
  view.sole = false;
  const std::vector<SliceAxis> axes = slice_of(builder.graph.signature(node));
  for (int64_t axis = 0; axis < count_of(axes); ++axis) {
    const int64_t size = axes[axis].size;
    if (size == shape[axis] && axes[axis].step > 0) continue;
    const int64_t begin = std::min(axes[axis].start, shape[axis] - size);
    view = part_of(view, shape, axis, begin, begin + size, node.outputs[0]);
    shape[axis] = size;
  }
  builder.set_view(node.outputs[0], view);
}

/// The DMA hands each pixel the elements of all blocks that cover it, and the PE adds them up.
void lower_overlapping_blocks(KernelBuilder& builder, const Node& node) {
  const Layout layout = channel_layout(builder.graph.shape(node.outputs[0]));
  Kernel kernel = rearranging(builder, node.outputs[0], layout);
  const int64_t covers =
      ceil_div(builder.graph.elements(node.inputs[0]), builder.graph.elements(node.outputs[0]));
  if (covers > 1) kernel.per_output = rounded(alu(real(covers)), kernel.precision);
  builder.add(kernel,
              {from_memory(builder.view(node.inputs[0]), covers * kernel.depth, kernel.depth)},
              node.outputs[0], layout);
}

/// Expand and Tile. Repeating along the depth is a copy inside each PE.
void lower_repeat(KernelBuilder& builder, const Node& node) {
  const TensorId input = node.inputs[0];
  const Shape& from = builder.graph.shape(input);
  const Shape& to = builder.graph.shape(node.outputs[0]);
  if (feeds_only(builder.graph, node.outputs[0], {Family::matrix_product})) {
    // As for keys that several heads share, the DMA reads the same addresses again.
    View again{builder.view(input).slices, std::nullopt, false, true};
    for (Slice& slice : again.slices) slice.elements *= ratio(product(to), product(from));
    return builder.set_view(node.outputs[0], again);
  }
  std::optional<Layout> layout = builder.view(input).layout;
  for (size_t axis = 0; layout && from.size() == to.size() && axis < to.size(); ++axis) {
    if (from[axis] == 1 && to[axis] > 1) layout->set(axis);
  }
  if (!layout || from.size() != to.size() ||
      positions_of(to, *layout) != positions_of(from, *layout)) {
    add_copy(builder, {builder.view(input).slices, std::nullopt, false, true}, node.outputs[0]);
    return;
  }
  const Layout own = resized(*layout, from);
  Kernel kernel =
      builder.kernel(Form::channelwise, builder.grid_of(input, own), depth_of(to, *layout));
  kernel.per_output = alu(builder.chip.copy);
  builder.add(kernel, {builder.read(input, own, 0)}, node.outputs[0], layout);
}

}  // namespace

View part_of(const View& whole, const Shape& shape, int64_t axis, int64_t begin, int64_t end,
             TensorId crop) {
  View part;
  part.is_shuffled = whole.is_shuffled;
  if (!whole.layout || !(*whole.layout)[axis]) {
    part.is_shuffled = true;
    part.slices = whole.slices;
    for (Slice& slice : part.slices) {
      slice.elements *= ratio(end - begin, shape[axis]);
      slice.crop = crop;
    }
    return part;
  }
  // Equal shares of the depth cost the same, so a slice of an inner depth axis is modelled as one
  // contiguous range.
  const int64_t run = depth_of(shape, *whole.layout) / shape[axis];
  int64_t offset = 0;
  for (const Slice& slice : whole.slices) {
    const int64_t length = slice.end - slice.begin;
    const int64_t from = std::clamp<int64_t>(begin * run - offset, 0, length);
    const int64_t to = std::clamp<int64_t>(end * run - offset, 0, length);
    if (from < to) {
      part.slices.push_back({slice.value, slice.begin + from, slice.begin + to,
                             slice.elements * ratio(to - from, length), slice.crop});
    }
    offset += length;
  }
  part.layout = whole.layout;
  (*part.layout)[axis] = end - begin > 1;
  return part;
}

Kernel rearranging(KernelBuilder& builder, TensorId output, Layout layout) {
  const Shape& shape = builder.graph.shape(output);
  const bool map = shape.size() == 4 && layout == channel_layout(shape);
  Kernel kernel = builder.kernel(
      Form::channelwise,
      map ? Grid::maps(shape[0], shape[2], shape[3]) : Grid::list(positions_of(shape, layout)),
      depth_of(shape, layout));
  kernel.per_output = alu(builder.chip.copy);
  return kernel;
}

void lower_reshape(KernelBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph;
  View view = builder.view(node.inputs[0]);
  view.sole = builder.owns(node.inputs[0]);
  if (view.layout) {
    view.layout = reshaped(graph.shape(node.inputs[0]), *view.layout, graph.shape(node.outputs[0]));
    view.is_shuffled = view.is_shuffled || !view.layout;
  }
  builder.set_view(node.outputs[0], view);
}

void lower_movement(KernelBuilder& builder, const Node& node) {
  if (node.is("Transpose")) return lower_transpose(builder, node);
  if (node.is("Concat")) return lower_concat(builder, node);
  if (node.is("Split")) return lower_split(builder, node);
  if (node.is("Slice")) return lower_slice(builder, node);
  if (node.is_any({"Expand", "Tile"})) return lower_repeat(builder, node);
  if (node.is("Col2Im")) return lower_overlapping_blocks(builder, node);
  const View& source = builder.view(node.inputs[0]);
  // The DMA supplies a window's border as it loads a tile.
  if (node.is("Pad") &&
      feeds_only(builder.graph, node.outputs[0], {Family::convolution, Family::pooling})) {
    return builder.set_view(node.outputs[0],
                            {source.slices, source.layout, false, source.is_shuffled});
  }
  add_copy(builder, source, node.outputs[0]);
}

void lower_resize(KernelBuilder& builder, const Node& node) {
  const Shape& from = builder.graph.shape(node.inputs[0]);
  const Shape& to = builder.graph.shape(node.outputs[0]);
  const Layout layout = to.size() > 2 && from[1] == to[1]
                            ? channel_layout(to)
                            : wanted_layout(builder.graph, node.outputs[0]);
  Kernel kernel = rearranging(builder, node.outputs[0], layout);
  // The DMA gives each PE the source elements under its own position, and the filter's other taps
  // come from its neighbours.
  const auto mode = node.attributes.choice("mode", {"nearest", "linear", "cubic"});
  double taps = 1;
  double own_taps = 1;
  double rows_touched = 1;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (from[axis] == to[axis]) continue;
    const double step = std::max(ratio(from[axis], to[axis]), 1.0);
    const double along = mode == "nearest" ? 1
                                           : (mode == "linear" ? 2 : 4) *
                                                 (node.attributes.flag("antialias") ? step : 1);
    taps *= along;
    own_taps *= std::min(along, step);
    // A row of the last axis is read whole, however few of its elements count.
    if (axis + 1 < to.size()) rows_touched *= std::min(along / step, 1.0);
  }
  if (taps > 1) {
    kernel.per_output = rounded(alu(builder.chip.filter_tap * taps), kernel.precision);
    kernel.per_output.gather = taps - own_taps;
  }
  Reading reading = from_memory(builder.view(node.inputs[0]),
                                checked_mul(kernel.depth, ceil_to_int(own_taps)), kernel.depth);
  reading.operand.touched = rows_touched;
  builder.add(kernel, {reading}, node.outputs[0], layout);
}

}  // namespace npusim::gpnpu
