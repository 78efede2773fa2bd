#include "machines/dataflow/compiler/network_builder.hpp"

#include "core/errors.hpp"
#include "graph/storage.hpp"
#include "io/text.hpp"

namespace npusim::dataflow {
namespace {

/// The rows of a map. The channels count as last if that axis is short enough to be an image's
/// colours.
int64_t input_rows(const Shape& shape) {
  constexpr int64_t most_colours = 4;
  if (shape.size() < 4) return 1;
  const int64_t rank = count_of(shape);
  const bool channels_last = shape.back() <= most_colours && shape[1] > most_colours;
  return channels_last ? span_of(shape, 1, rank - 2) : span_of(shape, 2, rank - 1);
}

bool is_a_sequence(const Shape& shape) { return input_rows(shape) == 1; }

/// The host sends a flat input as the map that it is reshaped to.
TensorId as_sent(const Graph& graph, TensorId input) {
  const Node* reader = graph.sole_consumer(input);
  const bool becomes_a_map = graph.shape(input).size() <= 2 && reader != nullptr &&
                             reader->is(Family::reshape) &&
                             !is_a_sequence(graph.shape(reader->outputs[0]));
  return becomes_a_map ? reader->outputs[0] : input;
}

}  // namespace

NetworkBuilder::NetworkBuilder(const Workload& workload, const Parameters& chip)
    : graph(workload.graph),
      chip(chip),
      graph_frames_(frames_of(graph)),
      stream_of_(graph.tensors().size(), kHost) {
  network.frames = workload.batch();
}

Precision NetworkBuilder::precision(const Node& node) const {
  if (node.precision && is_float(*node.precision)) {
    cannot_run(node.name,
               fmt::format("{} is set to {}, and the chip has integers alone", quote(node.name),
                           name_of(*node.precision)),
               "use int8, int16 or w4a8");
  }
  return with_integers_alone(precision_of(graph, node, Precision::int8));
}

Bytes NetworkBuilder::weights(const Node& node) const {
  return stored_constants(graph, node, precision(node));
}

Bytes NetworkBuilder::bytes_of(TensorId tensor, Precision precision) const {
  return Bytes(per_frame(graph.elements(tensor)) * activation_bytes(precision));
}

Bytes NetworkBuilder::host_bytes(TensorId tensor, Bytes on_chip) const {
  const DataType type = graph.tensor(tensor).type.data;
  const int64_t bits = is_float(type) ? chip.io_bits : std::min<int64_t>(bits_of(type), 16);
  return std::max(on_chip, Bytes(per_frame(graph.elements(tensor)) * ceil_div(bits, 8)));
}

void NetworkBuilder::check_row(TensorId tensor, Bytes bytes, const std::string& name) const {
  const Bytes row(ceil_div(bytes.count(), input_rows(graph.shape(tensor))));
  if (graph.shape(tensor).size() != 4 || is_a_sequence(graph.shape(tensor)) ||
      row <= chip.row_limit)
    return;
  cannot_run(name,
             fmt::format("a row of {} ({}) holds {}, and rows over {} do not compile", quote(name),
                         to_text(graph.shape(tensor)), to_text(row), to_text(chip.row_limit)),
             "use a narrower input, fewer features or 8 bits");
}

int64_t NetworkBuilder::stream_of(TensorId tensor) {
  if (has_stream(tensor)) return stream_of_[tensor];
  Bytes bytes;
  for (const NodeId reader : graph.tensor(tensor).consumers)
    bytes = std::max(bytes, bytes_of(tensor, precision(graph.node(reader))));
  const auto convolves = [&](NodeId id) { return graph.node(id).is(Family::convolution); };
  const TensorId sent = as_sent(graph, tensor);
  if (any_of(graph.tensor(sent).consumers, convolves))
    check_row(sent, bytes, graph.tensor(tensor).name);
  const Shape& shape = graph.shape(sent);
  network.streams.push_back({kHost, is_a_sequence(shape) ? folded_rows(bytes) : input_rows(shape),
                             bytes, host_bytes(tensor, bytes)});
  return stream_of_[tensor] = count_of(network.streams) - 1;
}

int64_t NetworkBuilder::rows_of(TensorId output, const std::vector<TensorId>& inputs) {
  const Node* source = graph.producer(output);
  Bytes largest = source == nullptr ? Bytes() : bytes_of(output, precision(*source));
  int64_t rows = 1;
  for (const TensorId input : inputs) {
    const int64_t id = stream_of(input);
    const Stream& stream = network.streams[id];
    largest = std::max(largest, stream.bytes);
    if (!stream.only_whole && graph.shape(output).size() >= 4) rows = std::max(rows, stream.rows);
  }
  return std::max(rows, folded_rows(largest));
}

int64_t NetworkBuilder::folded_rows(Bytes bytes) const {
  return ceil_div(bytes.count(), chip.row_limit.count());
}

Layer NetworkBuilder::draft(const Node& node, std::string kind, int64_t rows) const {
  Layer layer;
  layer.name = node.name;
  layer.kind = std::move(kind);
  layer.nodes = {graph.id_of(node)};
  layer.rows = rows;
  layer.precision = precision(node);
  layer.work.wide = layer.precision == Precision::int16;
  return layer;
}

void NetworkBuilder::read_stream(Layer& layer, int64_t stream, const RowWindow& window) {
  const Stream& source = network.streams[stream];
  layer.reads.push_back({stream, source.only_whole ? RowWindow::whole_frame() : window});
  layer.work.port_bytes = std::max(layer.work.port_bytes, source.bytes.real() / real(layer.rows));
}

int64_t NetworkBuilder::add_sending(Layer layer, const std::vector<Bytes>& sizes) {
  const int64_t first = count_of(network.streams);
  for (const Bytes bytes : sizes) {
    layer.writes.push_back(count_of(network.streams));
    layer.work.port_bytes = std::max(layer.work.port_bytes, bytes.real() / real(layer.rows));
    network.streams.push_back({count_of(network.layers), layer.rows, bytes, {}});
  }
  network.layers.push_back(std::move(layer));
  return first;
}

void NetworkBuilder::add(Layer layer, const std::vector<TensorId>& outputs) {
  const std::vector<Bytes> sizes =
      mapped(outputs, [&](TensorId id) { return bytes_of(id, layer.precision); });
  if (graph.producer(outputs[0])->is(Family::convolution))
    check_row(outputs[0], sizes[0], layer.name);
  int64_t stream = add_sending(std::move(layer), sizes);
  for (const TensorId output : outputs) carry(output, stream++);
}

void NetworkBuilder::send_to_host(TensorId tensor) {
  Stream& stream = network.streams[stream_of(tensor)];
  stream.host_bytes = host_bytes(tensor, stream.bytes);
}

}  // namespace npusim::dataflow
