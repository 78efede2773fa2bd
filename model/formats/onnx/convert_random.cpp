// Random operators. Means, ranges and seeds change no cost, and are dropped.
#include "formats/builder/random_numbers.hpp"
#include "formats/onnx/converters.hpp"
#include "formats/onnx/element_types.hpp"

namespace npusim {
namespace {

DataType drawn_type(const SourceNode& node, DataType usual) {
  return node.attributes.has("dtype") ? element_type(node.attributes.integer("dtype")) : usual;
}

Tensors convert_bernoulli(Builder& builder, const SourceNode& node) {
  const TensorType type = builder.type(node.input(0));
  const TensorId draws =
      random_numbers(builder, node.name + "/RandomUniform", "RandomUniform", type);
  const TensorId hits = builder.emit(node.name, "Less", {draws, node.input(0)});
  return {Parts(builder, node).cast(hits, drawn_type(node, type.data))};
}

}  // namespace

void add_random_converters(Converters& converters) {
  for (const std::string distribution : {"RandomUniform", "RandomNormal"}) {
    converters[distribution] = [=](Builder& builder, const SourceNode& node) -> Tensors {
      return {random_numbers(builder, node.name, distribution,
                             {drawn_type(node, DataType::f32), node.attributes.integers("shape")})};
    };
    converters[distribution + "Like"] = [=](Builder& builder, const SourceNode& node) -> Tensors {
      const TensorType like = builder.type(node.input(0));
      return {random_numbers(builder, node.name, distribution,
                             {drawn_type(node, like.data), like.shape})};
    };
  }
  converters["Bernoulli"] = convert_bernoulli;
  converters["Multinomial"] = [](Builder& builder, const SourceNode& node) -> Tensors {
    return {random_classes(builder, node.name, node.input(0),
                           node.attributes.integer("sample_size", 1),
                           drawn_type(node, DataType::i32))};
  };
}

}  // namespace npusim
