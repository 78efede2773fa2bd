#include "formats/onnx/converters.hpp"

#include "core/containers.hpp"

namespace npusim {
namespace {

Tensors pass_on(Builder& builder, const SourceNode& node) {
  Tensors inputs = node.inputs;
  while (!inputs.empty() && inputs.back() == kAbsent) inputs.pop_back();
  for (size_t i = 0; i < inputs.size(); ++i) node.input(i);
  return builder.emit(node.name, node.type, inputs, node.attributes, node.output_count);
}

Converters all_converters() {
  Converters converters;
  for (const Operator& op : all_operators()) converters[std::string(op.name)] = pass_on;
  add_operand_converters(converters);
  add_constant_converters(converters);
  add_quantized_converters(converters);
  add_composite_converters(converters);
  return converters;
}

}  // namespace

const Converter* find_converter(std::string_view domain, std::string_view type) {
  static const Converters converters = all_converters();
  if (!domain.empty() && domain != "ai.onnx" && domain != "com.microsoft") return nullptr;
  // ONNX Runtime's Attention has other operands than the standard one.
  if (domain == "com.microsoft" && (type == "Attention" || type == "RotaryEmbedding")) {
    return nullptr;
  }
  const auto found = converters.find(type);
  return found == converters.end() ? nullptr : &found->second;
}

std::string_view why_unsupported(std::string_view type) {
  constexpr std::string_view data_dependent[] = {"NonMaxSuppression", "NonZero", "Unique",
                                                 "Compress"};
  return contains(data_dependent, type) ? "the shape of its result depends on the data"
                                        : "this operator is not supported";
}

}  // namespace npusim
