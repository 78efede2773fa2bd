#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "formats/tflite/arranger.hpp"
#include "formats/tflite/model_file.hpp"

namespace npusim::tflite {

using Activation = schema::ActivationFunctionType;

/// A table without fields, which gives every default.
const void* empty_table();

/// One operator of the file with its operands, as a converter sees it.
class Call : public Arranger {
 public:
  Call(Arranger arranger, const schema::SubGraph& subgraph, const schema::Operator& op)
      : Arranger(std::move(arranger)), op(op), subgraph_(subgraph) {}

  const schema::Operator& op;
  HeldList inputs;

  bool has(size_t index) const { return index < inputs.size() && inputs[index].id != kAbsent; }
  /// These refuse an absent input.
  const Held& input(size_t index) const;
  HeldList all_inputs() const;
  Shape shape(size_t index) const { return shape_of(input(index)); }
  /// Also refuses another rank.
  Shape shape(size_t index, int64_t rank) const;
  TensorId operand(size_t index) { return in_file_order(input(index)); }
  /// An input of this rank, with its channels first.
  Held image(size_t index, int64_t rank = 4);
  /// The values of an input that fixes a shape.
  Shape integers(size_t index, std::string_view role) const;
  int64_t integer(size_t index, std::string_view role) const;

  int64_t output_count() const { return length_of(op.outputs()); }
  /// What the file says of an operand or a result.
  const schema::Tensor& stored_input(size_t index) const;
  const schema::Tensor& stored_output(size_t index = 0) const;

  /// The defaults, where the operator has no options.
  template <typename Options>
  const Options& options() const {
    const Options* given = op.builtin_options_as<Options>();
    return given != nullptr ? *given : *static_cast<const Options*>(empty_table());
  }
  /// The numbers and flags of a custom operator whose options are a FlexBuffer map.
  Attributes custom_attributes() const;

  /// A node, and the activation that the file fuses with it.
  TensorId fused(Activation activation, const std::string& type, Tensors operands,
                 const Attributes& attributes = {});
  TensorId activated(Activation activation, TensorId id);

 private:
  const schema::SubGraph& subgraph_;
};

/// Gives the operator's outputs, or refuses.
using Converter = std::function<HeldList(Call&)>;
/// By the operator's name. Custom operators' names are not all capitals, so none collides.
using Converters = std::map<std::string, Converter>;

const Converters& converters();

// One for each convert_*.cpp.
void add_arithmetic(Converters& table);
void add_detection(Converters& table);
void add_indexing(Converters& table);
void add_layers(Converters& table);
void add_movement(Converters& table);
void add_recurrent(Converters& table);
void add_shapes(Converters& table);

}  // namespace npusim::tflite
