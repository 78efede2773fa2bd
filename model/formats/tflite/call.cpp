#include "formats/tflite/call.hpp"

#include <flatbuffers/flexbuffers.h>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"

namespace npusim::tflite {

const void* empty_table() {
  static const flatbuffers::DetachedBuffer buffer = [] {
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(flatbuffers::Offset<flatbuffers::Table>(builder.EndTable(builder.StartTable())));
    return builder.Release();
  }();
  return flatbuffers::GetRoot<flatbuffers::Table>(buffer.data());
}

const Held& Call::input(size_t index) const {
  if (!has(index)) fail("input {} is missing", index + 1);
  return inputs[index];
}

HeldList Call::all_inputs() const {
  return mapped(sequence<size_t>(0, inputs.size()), [&](size_t index) { return input(index); });
}

Shape Call::shape(size_t index, int64_t rank) const {
  if (input(index).rank() != rank)
    fail("input {} must have {} dimensions, but is {}", index + 1, rank, to_text(shape(index)));
  return shape(index);
}

Held Call::image(size_t index, int64_t rank) {
  const Axes order = channels_first(count_of(shape(index, rank)));
  return {arranged(input(index), order), order};
}

Shape Call::integers(size_t index, std::string_view role) const {
  Shape values = builder.known_integers(input(index).id, role);
  const auto is_huge = [](int64_t value) {
    return value > limits::kTensorElements || value < -limits::kTensorElements;
  };
  if (any_of(values, is_huge))
    fail("its '{}' holds a number past the limit of a tensor's size", role);
  return values;
}

int64_t Call::integer(size_t index, std::string_view role) const {
  const Shape values = integers(index, role);
  if (values.size() != 1) fail("its '{}' must be one number", role);
  return values[0];
}

const schema::Tensor& Call::stored_input(size_t index) const {
  input(index);
  return *subgraph_.tensors()->Get(op.inputs()->Get(index));
}

const schema::Tensor& Call::stored_output(size_t index) const {
  if (static_cast<int64_t>(index) >= output_count()) fail("output {} is missing", index + 1);
  return *subgraph_.tensors()->Get(op.outputs()->Get(index));
}

Attributes Call::custom_attributes() const {
  Attributes attributes;
  const int64_t size = length_of(op.custom_options());
  if (size == 0 || size > limits::kTfliteOptionBytes) return attributes;
  // A copy is aligned for the widest number in it.
  const std::vector<uint8_t> bytes(op.custom_options()->begin(), op.custom_options()->end());
  std::vector<uint8_t> visited;
  if (!flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited)) return attributes;
  const flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
  for (size_t i = 0; i < std::min(map.size(), map.Keys().size()); ++i) {
    const flexbuffers::Reference value = map.Values()[i];
    if (!value.IsNumeric() && !value.IsBool()) continue;
    // The verifier does not see to it that a key ends inside the buffer.
    const char* const key = map.Keys()[i].AsKey();
    const auto* const end = reinterpret_cast<const char*>(bytes.data()) + size;
    if (*key == 0) continue;
    attributes.set({std::string(key, std::find(key, end, 0)), Values{value.AsDouble()}});
  }
  return attributes;
}

TensorId Call::fused(Activation activation, const std::string& type, Tensors operands,
                     const Attributes& attributes) {
  if (activation == Activation::NONE) return emit(type, std::move(operands), attributes);
  return activated(activation, part(type, std::move(operands), attributes));
}

TensorId Call::activated(Activation activation, TensorId id) {
  switch (activation) {
    case Activation::NONE:
      return id;
    case Activation::RELU:
      return emit("Relu", {id});
    case Activation::RELU_N1_TO_1:
      return emit("Clip", {id}, {{"min", -1}, {"max", 1}});
    case Activation::RELU6:
      return emit("Clip", {id}, {{"min", Values{0}}, {"max", 6}});
    case Activation::TANH:
      return emit("Tanh", {id});
    case Activation::SIGN_BIT:
      return cast(emit("Less", {id, scalar(0)}), builder.type(id).data);
  }
  fail("its fused activation has the unknown code {}", static_cast<int>(activation));
}

const Converters& converters() {
  static const Converters all = [] {
    Converters table;
    for (const auto add : {add_arithmetic, add_detection, add_indexing, add_layers, add_movement,
                           add_recurrent, add_shapes})
      add(table);
    return table;
  }();
  return all;
}

}  // namespace npusim::tflite
