// Operators along time: recurrent layers, Fourier transforms and their windows.
#include "core/containers.hpp"
#include "formats/onnx/converters.hpp"
#include "formats/onnx/element_types.hpp"

namespace npusim {
namespace {

/// The samples take their steps together, so a constant `sequence_lens` ends the layer after its
/// longest one. ONNX fills the rest of the history with zeros.
Tensors convert_recurrent(Builder& builder, const SourceNode& node) {
  constexpr size_t lengths = 4;
  Tensors inputs{node.input(0), node.input(1), node.input(2)};
  append(inputs, node.present({3, lengths, 5, 6, 7}));
  const int64_t time = node.attributes.flag("layout") ? 1 : 0;
  const Shape shape = builder.type(inputs[0]).shape;
  int64_t unused = 0;
  if (node.has(lengths) && shape.size() == 3 &&
      builder.graph().tensor(node.input(lengths)).has_values()) {
    int64_t longest = 1;
    for (const int64_t length : builder.known_integers(node.input(lengths), "sequence_lens"))
      longest = std::max(longest, length);
    unused = std::max<int64_t>(shape[time] - longest, 0);
  }
  Parts add(builder, node);
  if (unused > 0) inputs[0] = add.slice(inputs[0], time, 0, shape[time] - unused);
  Tensors results = builder.emit(node.name, node.type, inputs, node.attributes, node.output_count);
  if (unused > 0)
    results[0] = add("Pad", {results[0]}, {{"axes", time}, {"pads", Shape{0, unused}}});
  return results;
}

/// ONNX Runtime's quantized LSTM has its weights transposed, and their scales at the end.
Tensors convert_quantized_lstm(Builder& builder, const SourceNode& node) {
  SourceNode plain = node;
  plain.type = "LSTM";
  for (const size_t weights : {1U, 2U})
    plain.inputs[weights] = Parts(builder, node).transpose(node.input(weights), {0, 2, 1});
  builder.mark_quantized(node.input(0), DataType::u8);
  return convert_recurrent(builder, plain);
}

void set_from_input(Builder& builder, const SourceNode& node, size_t input, const std::string& name,
                    Attributes& attributes) {
  if (node.has(input))
    attributes.set({name, saturate(builder.known_scalar(node.input(input), name))});
}

Tensors convert_dft(Builder& builder, const SourceNode& node) {
  constexpr int64_t first_with_axis_input = 20;
  Attributes attributes = node.attributes;
  if (node.opset < first_with_axis_input && !attributes.has("axis")) attributes.set({"axis", 1});
  set_from_input(builder, node, 1, "dft_length", attributes);
  set_from_input(builder, node, 2, "axis", attributes);
  return {builder.emit(node.name, "DFT", {node.input(0)}, attributes)};
}

Tensors convert_stft(Builder& builder, const SourceNode& node) {
  Attributes attributes = node.attributes;
  set_from_input(builder, node, 1, "frame_step", attributes);
  set_from_input(builder, node, 3, "frame_length", attributes);
  Tensors inputs{node.input(0)};
  append(inputs, node.present({2}));
  return {builder.emit(node.name, "STFT", inputs, attributes)};
}

DataType stated_output_type(const SourceNode& node) {
  return element_type(node.attributes.integer("output_datatype", 1));
}

Tensors convert_window(Builder& builder, const SourceNode& node) {
  return {builder.constant(
      {stated_output_type(node), {saturate(builder.known_scalar(node.input(0), "size"))}}, {},
      node.name)};
}

Tensors convert_mel_matrix(Builder& builder, const SourceNode& node) {
  const int64_t bins = saturate(builder.known_scalar(node.input(0), "num_mel_bins"));
  const int64_t length = saturate(builder.known_scalar(node.input(1), "dft_length"));
  return {builder.constant({stated_output_type(node), {length / 2 + 1, bins}}, {}, node.name)};
}

}  // namespace

void add_sequence_converters(Converters& converters) {
  converters["LSTM"] = converters["GRU"] = converters["RNN"] = convert_recurrent;
  converters["com.microsoft.DynamicQuantizeLSTM"] = convert_quantized_lstm;
  converters["DFT"] = convert_dft;
  converters["STFT"] = convert_stft;
  converters["HannWindow"] = converters["HammingWindow"] = converters["BlackmanWindow"] =
      convert_window;
  converters["MelWeightMatrix"] = convert_mel_matrix;
}

}  // namespace npusim
