#include "formats/onnx/converters.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"

namespace npusim {
namespace {

Tensors pass_on(Builder& builder, const SourceNode& node) {
  Tensors inputs = node.inputs;
  while (!inputs.empty() && inputs.back() == kAbsent) inputs.pop_back();
  for (size_t i = 0; i < inputs.size(); ++i) node.input(i);
  return builder.emit(node.name, node.type, inputs, node.attributes, node.output_count);
}

}  // namespace

const Converters& all_converters() {
  static const Converters all = [] {
    Converters converters;
    for (const Operator& op : all_operators()) converters[std::string(op.name)] = pass_on;
    for (const auto add :
         {add_operand_converters, add_constant_converters, add_quantized_converters,
          add_composite_converters, add_attention_converters, add_runtime_attention_converters,
          add_grouped_attention_converters, add_expert_converters, add_linear_attention_converters,
          add_qonnx_converters, add_random_converters, add_sequence_converters,
          add_vision_converters})
      add(converters);
    return converters;
  }();
  return all;
}

const Converter* find_converter(std::string_view domain, std::string_view type) {
  const Converters& converters = all_converters();
  auto found =
      domain.empty() ? converters.end() : converters.find(fmt::format("{}.{}", domain, type));
  if (found == converters.end() &&
      (domain.empty() || domain == "ai.onnx" || domain == "com.microsoft"))
    found = converters.find(type);
  return found == converters.end() ? nullptr : &found->second;
}

}  // namespace npusim
