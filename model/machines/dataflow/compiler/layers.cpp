#include "machines/dataflow/compiler/layers.hpp"

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "graph/geometry.hpp"
#include "io/text.hpp"
#include "machines/dataflow/compiler/origins.hpp"
#include "machines/dataflow/compiler/splits.hpp"
#include "machines/dataflow/timing.hpp"

namespace npusim::dataflow {
namespace {

using Kind = RowWork::Kind;

/// All but the innermost axis count as rows.
int64_t rows_in(const Window& window, int64_t WindowAxis::*size) {
  int64_t rows = 1;
  for (size_t i = 0; i + 1 < window.axes.size(); ++i) rows *= window.axes[i].*size;
  return rows;
}

RowWindow row_window(const Window& window) {
  if (window.axes.size() < 2) return {};
  const WindowAxis& outer = window.axes[0];
  if (window.axes.size() == 2) return {outer.input, outer.extent(), outer.stride, outer.pad_before};
  // A volume goes by planes, and a row is taken to need the whole of each plane that it touches.
  const int64_t rows = rows_in(window, &WindowAxis::output);
  const int64_t plane = rows / outer.output;
  return {rows, plane * (outer.extent() + 1), 1, plane * (outer.pad_before + 1)};
}

/// Several images of one frame lie side by side.
int64_t images_of(const NetworkBuilder& builder, TensorId tensor) {
  return builder.per_frame(builder.graph.shape(tensor)[0]);
}

/// A layer whose weights would crowd a context becomes slices of its features, and their concat.
void add_in_slices(NetworkBuilder& builder, Layer layer, TensorId output) {
  const Parameters& chip = builder.chip;
  const double room =
      chip.memory_cap * real(chip.clusters * chip.memory_units) * chip.memory_unit.real();
  const int64_t slices =
      std::min(ceil_to_int(layer.weights.real() / (room / 3)), layer.work.features);
  if (layer.weights.real() <= room * 3 / 4 || slices < 2 || slices > limits::kOperands) {
    builder.add(std::move(layer), {output});
    return;
  }
  const Bytes bytes = builder.bytes_of(output, layer.precision);
  Layer concat = builder.draft(builder.graph.node(layer.nodes[0]), "concat", layer.rows);
  concat.name += " (joined)";
  concat.nodes.clear();
  for (int64_t index = 0; index < slices; ++index) {
    Layer slice = layer;
    slice.name += fmt::format(" (slice {} of {})", index + 1, slices);
    if (index > 0) slice.nodes.clear();
    slice.work.features = ceil_div(layer.work.features, slices);
    slice.weights = share(layer.weights, index, slices);
    const int64_t stream =
        builder.add_sending(std::move(slice), {Bytes(ceil_div(bytes.count(), slices))});
    builder.read_stream(concat, stream, RowWindow::in_step(layer.rows));
  }
  builder.add(std::move(concat), {output});
}

Layer convolution_layer(NetworkBuilder& builder, const Node& node, const Window& window,
                        int64_t WindowAxis::*grid) {
  const Graph& graph = builder.graph;
  Layer layer = builder.draft(node, "conv", rows_in(window, grid));
  RowWork& work = layer.work;
  work.kind = Kind::dense;
  work.width = window.from_last(0).*grid * images_of(builder, node.outputs[0]);
  work.groups = window.groups;
  work.features = graph.shape(node.outputs[0])[1] / window.groups;
  work.depth = graph.shape(node.inputs[0])[1] / window.groups;
  work.taps = window.taps();
  layer.weights = builder.weights(node);
  for (const TensorId operand : graph.variable_inputs(node)) {
    if (operand != node.inputs[0]) builder.read(layer, operand, RowWindow::whole_frame());
  }
  return layer;
}

/// Spreads the columns of a one-row layer over `rows` rows, or over fewer if that keeps the tiles
/// full.
void fold_columns(Layer& layer, int64_t rows) {
  const int64_t columns = layer.work.width;
  layer.work.width = std::min(columns, round_up(ceil_div(columns, rows), kTile));
  layer.rows = ceil_div(columns, layer.work.width);
}

/// Folds a convolution with one output row into several, and gives the window of rows that it then
/// reads. A kernel wider than one tap reaches into the neighbouring rows.
RowWindow fold(NetworkBuilder& builder, Layer& layer, const Node& node) {
  fold_columns(layer, builder.folded_rows(builder.bytes_of(node.outputs[0], layer.precision)));
  return layer.work.taps > 1 ? RowWindow{layer.rows, 3, 1, 1} : RowWindow::in_step(layer.rows);
}

void add_convolution(NetworkBuilder& builder, const Node& node) {
  const Window window = window_of(builder.graph.signature(node));
  Layer layer = convolution_layer(builder, node, window, &WindowAxis::output);
  RowWork& work = layer.work;
  work.strided = work.taps > 1 && window.from_last(0).stride > 1;
  if (work.depth == 1 && work.groups > 1) {
    layer.kind = "depthwise";
    work.kind = Kind::depthwise;
    work.features *= std::exchange(work.groups, 1);
  }
  const RowWindow reach = layer.rows > 1 ? row_window(window) : fold(builder, layer, node);
  builder.read(layer, node.inputs[0], reach);
  add_in_slices(builder, std::move(layer), node.outputs[0]);
}

/// Each phase of the output is a convolution of the input, with the taps that fall on it.
void add_transposed_convolution(NetworkBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph;
  const Window window = window_of(graph.signature(node));
  Layer layer = convolution_layer(builder, node, window, &WindowAxis::input);
  layer.work.taps = 1;
  for (const WindowAxis& axis : window.axes) {
    layer.work.taps = checked_mul(layer.work.taps, ceil_div(axis.extent(), axis.stride));
    layer.work.features = checked_mul(layer.work.features, axis.stride);
  }
  const WindowAxis height = window.from_last(1);
  const int64_t extent = ceil_div(height.extent(), height.stride);
  builder.read(layer, node.inputs[0], {layer.rows, extent, 1, extent / 2});
  if (takes_deconv_route(graph, node)) {
    layer.kind = "DECONV";
    layer.steps = 2;  // The second step interleaves the phases.
    builder.add(std::move(layer), node.outputs);
    return;
  }
  layer.kind = "SUPER_DECONV";
  Layer shuffle = builder.draft(node, "depth-to-space", rows_in(window, &WindowAxis::output));
  shuffle.name += " (depth to space)";
  shuffle.nodes.clear();
  shuffle.work.features = graph.shape(node.outputs[0])[1];
  const int64_t phases =
      builder.add_sending(std::move(layer), {builder.bytes_of(node.outputs[0], shuffle.precision)});
  builder.read_stream(shuffle, phases, RowWindow::in_step(shuffle.rows));
  builder.add(std::move(shuffle), node.outputs);
}

bool is_pinned(const NetworkBuilder& builder, const Node& product) {
  return builder.chip.pin_matmul && (builder.chip.pin_scope == PinScope::all ||
                                     softmax_before(builder.graph, product) != nullptr);
}

void add_product(NetworkBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph;
  Contraction product = contraction_of(graph.signature(node));
  TensorId streamed = node.inputs[0];
  TensorId held = node.inputs[1];
  if (graph.tensor(streamed).is_constant()) {
    std::swap(streamed, held);
    std::swap(product.m, product.n);
  }
  const bool of_activations = !graph.tensor(held).is_constant();
  const int64_t columns = of_activations ? product.m : builder.per_frame(product.batch * product.m);
  const int64_t rows = builder.rows_of(node.outputs[0], {streamed});
  Layer layer = builder.draft(node, of_activations ? "matmul" : "dense", rows);
  RowWork& work = layer.work;
  work.kind = Kind::dense;
  const bool is_a_map =
      !of_activations && builder.graph.shape(node.outputs[0]).size() >= 4 && columns % rows == 0;
  work.width = is_a_map ? columns / rows : columns;
  if (!is_a_map) fold_columns(layer, rows);
  work.groups = of_activations ? builder.per_frame(product.batch) : 1;
  work.features = product.n;
  work.depth = product.k;
  layer.weights = builder.weights(node);
  layer.may_split = !(of_activations && is_pinned(builder, node));
  for (const TensorId operand : graph.variable_inputs(node))
    builder.read(layer, operand,
                 operand == streamed ? RowWindow::in_step(layer.rows) : RowWindow::whole_frame());
  add_in_slices(builder, std::move(layer), node.outputs[0]);
}

/// Each step is a row, in which a dense layer makes all gates from the input and the state. A step
/// needs the one before it, so only the sequences of a batch can fill the columns of a tile.
void add_recurrence(NetworkBuilder& builder, const Node& node) {
  const Recurrence sizes = recurrence_of(builder.graph.signature(node));
  Layer layer = builder.draft(node, "recurrent", sizes.steps);
  layer.work.kind = Kind::dense;
  layer.work.width = builder.per_frame(sizes.batch);
  layer.work.groups = sizes.directions;
  layer.work.features = sizes.gates * sizes.hidden;
  layer.work.depth = sizes.inputs + sizes.hidden;
  layer.weights = builder.weights(node);
  // A second controller combines the gates into the next state, so they all pass a port.
  layer.steps = 2;
  layer.work.port_bytes = real(layer.work.width * sizes.directions * layer.work.features *
                               activation_bytes(layer.precision));
  const bool runs_forward =
      !node.attributes.has("direction") || node.attributes.word("direction") == "forward";
  for (const TensorId operand : builder.graph.variable_inputs(node)) {
    const bool in_step = operand == node.inputs[0] && runs_forward;
    builder.read(layer, operand,
                 in_step ? RowWindow::in_step(layer.rows) : RowWindow::whole_frame());
  }
  builder.add(std::move(layer), node.outputs);
  // The other outputs are the states after the last step.
  for (const TensorId output : node.outputs)
    builder.network.streams[builder.stream_of(output)].only_whole = output != node.outputs[0];
}

/// The chip has no butterflies, so a Fourier transform is a product with its matrix.
void add_transform(NetworkBuilder& builder, const Node& node) {
  const Transform transform = transform_of(builder.graph.signature(node));
  Layer layer = builder.draft(node, "transform", 1);
  layer.work.kind = Kind::dense;
  layer.work.width = builder.per_frame(transform.lines());
  layer.work.features = transform.outputs();
  layer.work.depth = transform.inputs;
  fold_columns(layer, builder.folded_rows(builder.bytes_of(node.outputs[0], layer.precision)));
  layer.weights =
      Bytes(checked_mul(transform.inputs, transform.outputs())) * activation_bytes(layer.precision);
  for (const TensorId operand : builder.graph.variable_inputs(node))
    builder.read(layer, operand, RowWindow::whole_frame());
  add_in_slices(builder, std::move(layer), node.outputs[0]);
}

void add_pool(NetworkBuilder& builder, const Node& node) {
  const Window window = window_of(builder.graph.signature(node));
  Layer layer = builder.draft(node, "pool", rows_in(window, &WindowAxis::output));
  layer.work.kind = Kind::depthwise;
  layer.work.taps = window.taps();
  layer.work.width = window.from_last(0).output * images_of(builder, node.outputs[0]);
  layer.work.features = builder.graph.shape(node.outputs[0])[1];
  builder.read(layer, node.inputs[0], row_window(window));
  builder.add(std::move(layer), node.outputs);
}

/// A layer that passes elements on at its ports' pace, however they are arranged.
Layer streaming_layer(NetworkBuilder& builder, const Node& node, std::string kind, int64_t rows,
                      const std::vector<TensorId>& inputs, TensorId output, bool whole_frame) {
  Layer layer = builder.draft(node, std::move(kind), rows);
  int64_t elements = builder.graph.elements(output);
  for (const TensorId input : inputs) {
    builder.read(layer, input, whole_frame ? RowWindow::whole_frame() : RowWindow::in_step(rows));
    elements = std::max(elements, builder.graph.elements(input));
  }
  layer.work.features = ceil_div(builder.per_frame(elements), rows);
  return layer;
}

/// Whether `axes` of a map include its height, so that no row is final before the last.
bool spans_rows(const Shape& shape, const Axes& axes) {
  return shape.size() >= 4 && contains(axes, 2) && shape[2] > 1;
}

void add_reduction(NetworkBuilder& builder, const Node& node) {
  const TensorId input = node.inputs[0];
  const bool global =
      spans_rows(builder.graph.shape(input), reduced_axes(builder.graph.signature(node)));
  builder.add(streaming_layer(builder, node, "reduce", builder.rows_of(input, {input}), {input},
                              node.outputs[0], false),
              node.outputs);
  builder.network.streams.back().only_whole = global;
}

void add_steps(NetworkBuilder& builder, const std::vector<NodeId>& nodes, TensorId input,
               const std::vector<TensorId>& outputs, bool whole_frame) {
  const Node& first = builder.graph.node(nodes[0]);
  const bool softmax = first.is(Family::softmax);
  Layer layer = streaming_layer(builder, first, softmax ? "softmax" : "norm",
                                builder.rows_of(input, {input}), {input}, outputs[0], whole_frame);
  layer.nodes = nodes;
  // On a small chip a norm's steps share controllers, or it could never run.
  const int64_t most_for_a_norm = ceil_div(resources_of(builder.chip).controllers, 3);
  layer.steps =
      softmax ? builder.chip.softmax_passes : std::min(builder.chip.norm_nodes, most_for_a_norm);
  if (softmax) {
    layer.work.kind = Kind::softmax;
    // It is split only where no piece could hold a frame's scores.
    layer.may_split = builder.bytes_of(input, layer.precision) >
                      builder.chip.memory_unit * most_piece_memory(builder.chip);
  }
  builder.add(std::move(layer), outputs);
}

/// Columns are interleaved one by one, so a word at the port holds only features of one column.
void interleave_columns(const NetworkBuilder& builder, Layer& layer, TensorId output) {
  const int64_t features = builder.graph.shape(output)[1];
  const int64_t columns = builder.per_frame(builder.graph.elements(output) / features);
  layer.work.port_bytes = std::max(
      layer.work.port_bytes, real(columns) * real(round_up(features, kTile)) / real(layer.rows));
}

/// A depthwise window over the four nearest pixels.
RowWork interpolation(RowWork work, int64_t features, int64_t width) {
  work.kind = Kind::depthwise;
  work.taps = 4;
  work.features = features;
  work.width = width;
  return work;
}

void add_movement(NetworkBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph;
  const std::vector<TensorId> inputs = graph.variable_inputs(node);
  const Shape& from = graph.shape(inputs[0]);
  const Shape& to = graph.shape(node.outputs[0]);
  int64_t rows = builder.rows_of(node.outputs[0], inputs);
  const bool changes_height = from.size() == 4 && to.size() == 4 && from[2] != to[2] &&
                              (rows >= from[2] || node.is(Family::resize));
  if (changes_height) rows = to[2];
  const std::string kind = rearranges(node) ? "reshape" : lower(node.op->name);
  Layer layer = streaming_layer(builder, node, kind, rows, inputs, node.outputs[0], false);
  if (node.is("Concat"))
    layer.steps = std::max<int64_t>(joiners_for(count_of(inputs), builder.chip), 1);
  // The positive part, the scaled negative part, and their sum.
  if (has_a_slope_for_each_feature(graph, node)) layer.steps = 3;
  if (node.is("DepthToSpace")) interleave_columns(builder, layer, node.outputs[0]);
  if (node.is(Family::resize) && to.size() == 4 && node.attributes.has("mode") &&
      node.attributes.word("mode") != "nearest")
    layer.work = interpolation(layer.work, to[1], to[3] * images_of(builder, node.outputs[0]));
  if (!node.is(Family::indexed)) layer.weights = builder.weights(node);
  builder.add(std::move(layer), node.outputs);
}

}  // namespace

bool has_a_slope_for_each_feature(const Graph& graph, const Node& node) {
  return node.is("PRelu") && graph.elements(node.inputs[1]) > 1;
}

bool takes_deconv_route(const Graph& graph, const Node& node) {
  const std::pair<int64_t, int64_t> routed[] = {{2, 2}, {4, 2}, {4, 4}, {8, 4}, {16, 8}};
  const Window window = window_of(graph.signature(node));
  const WindowAxis width = window.from_last(0);
  const WindowAxis height = window.from_last(1);
  return window.axes.size() == 2 && width.kernel == height.kernel &&
         width.stride == height.stride && contains(routed, std::pair(width.kernel, width.stride));
}

void add_layers(NetworkBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph;
  if (node.is("Conv")) {
    add_convolution(builder, node);
  } else if (node.is("ConvTranspose")) {
    add_transposed_convolution(builder, node);
  } else if (node.is(Family::matrix_product)) {
    add_product(builder, node);
  } else if (node.is(Family::recurrent)) {
    add_recurrence(builder, node);
  } else if (node.is(Family::spectral)) {
    add_transform(builder, node);
  } else if (node.is(Family::pooling)) {
    add_pool(builder, node);
  } else if (node.is(Family::reduction)) {
    add_reduction(builder, node);
  } else if (node.is(Family::softmax) ||
             (node.is(Family::normalization) && !node.is("BatchNormalization"))) {
    add_steps(builder, {graph.id_of(node)}, node.inputs[0], node.outputs,
              node.is_any({"InstanceNormalization", "GroupNormalization"}));
  } else {
    add_movement(builder, node);
  }
}

void add_norm(NetworkBuilder& builder, const Pattern& norm) {
  add_steps(builder, norm.nodes, norm.inputs[0], norm.outputs,
            norm.kind == Pattern::Kind::group_norm);
}

}  // namespace npusim::dataflow
