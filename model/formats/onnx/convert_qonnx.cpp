// QONNX: quantizers, of which only the bit widths remain, and operators with channels last.
#include <algorithm>
#include <cmath>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/onnx/converters.hpp"

namespace npusim {
namespace {

int64_t checked_width(double bits, std::string_view role, int64_t least) {
  if (bits < real(least) || bits > real(kMostBits) || bits != std::floor(bits))
    fail("its '{}' must be a whole number from {} to {}, not {}", role, least, kMostBits, bits);
  return saturate(bits);
}

/// The bit width that an input gives. If each channel has its own, the widest.
int64_t width_at(Builder& builder, const SourceNode& node, size_t input, std::string_view role,
                 int64_t least = 1) {
  const Shape widths = mapped(builder.known(node.input(input), role),
                              [&](double bits) { return checked_width(bits, role, least); });
  if (widths.empty()) fail("its '{}' is empty", role);
  return *std::max_element(widths.begin(), widths.end());
}

/// Converts a quantizer to `bits`, whose first two inputs are the data and the scale.
Tensors with_width(Builder& builder, const SourceNode& node, int64_t bits) {
  const TensorType data = builder.type(node.input(0));
  const Shape scale = builder.type(node.input(1)).shape;
  if (product(scale) != 1 && !broadcasts_to(scale, data.shape))
    fail("the scale {} does not fit the input {}", to_text(scale), to_text(data.shape));
  if (!builder.graph().tensor(node.input(1)).is_constant()) notice_dynamic_quantization(builder);
  return {builder.quantize(node.name, node.input(0), bits)};
}

Tensors convert_int_quant(Builder& builder, const SourceNode& node) {
  return with_width(builder, node, width_at(builder, node, 3, "bitwidth"));
}

Tensors convert_bipolar_quant(Builder& builder, const SourceNode& node) {
  return with_width(builder, node, 1);
}

/// Version 2 of Trunc has an output scale before the output's width.
Tensors convert_trunc(Builder& builder, const SourceNode& node) {
  return with_width(builder, node, width_at(builder, node, node.has(5) ? 5 : 4, "out_bitwidth"));
}

Tensors convert_float_quant(Builder& builder, const SourceNode& node) {
  const int64_t bits = (node.attributes.flag("signed", true) ? 1 : 0) +
                       width_at(builder, node, 2, "exponent_bitwidth") +
                       width_at(builder, node, 3, "mantissa_bitwidth", 0);
  builder.notice({"float-quantizer", "FloatQuant's numbers are costed as integers of their width"});
  return with_width(builder, node, checked_width(real(bits), "total width", 1));
}

/// An activation that counts the thresholds at or below each value. It is costed as a clip.
Tensors convert_multi_threshold(Builder& builder, const SourceNode& node) {
  const Shape thresholds = builder.type(node.input(1)).shape;
  if (thresholds.size() != 2 || thresholds[1] < 1)
    fail("its thresholds are {}, but must be channels x steps", to_text(thresholds));
  const TensorId steps = builder.emit(node.name, "Clip", {node.input(0)});
  return {builder.quantize(node.name + "/Quant", steps, ceil_to_int(std::log2(thresholds[1] + 1)))};
}

Tensors convert_quantized_pool(Builder& builder, const SourceNode& node) {
  const bool is_last = node.attributes.choice("data_layout", {"NCHW", "NHWC"}) == "NHWC";
  const TensorId pooled = builder.emit(
      node.name, "AveragePool", {is_last ? builder.channels_first(node.input(0)) : node.input(0)},
      {{"kernel_shape", node.attributes.integer("kernel")},
       {"strides", node.attributes.integer("stride")}});
  const TensorId result =
      builder.quantize(node.name + "/Quant", pooled,
                       checked_width(real(node.attributes.integer("obits")), "obits", 1));
  return {is_last ? builder.channels_last(result) : result};
}

/// The operator `type`, on maps and a convolution's weights that have their channels last.
Converter with_channels_last(const std::string& type) {
  return [type](Builder& builder, const SourceNode& node) {
    SourceNode plain = node;
    plain.type = type;
    plain.output_count = 1;
    for (size_t i = 0; i < (type == "Conv" ? 2U : 1U); ++i) {
      const TensorId operand = builder.channels_first(node.input(i));
      plain.inputs[i] = operand;
    }
    return Tensors{builder.channels_last((*find_converter("", type))(builder, plain)[0])};
  };
}

}  // namespace

void add_qonnx_converters(Converters& converters) {
  const auto add = [&](std::string_view domain, std::string_view type, const Converter& converter) {
    converters[fmt::format("{}.{}", domain, type)] = converter;
  };
  for (const char* domain :
       {"qonnx.custom_op.general", "finn.custom_op.general", "onnx.brevitas"}) {
    add(domain, "Quant", convert_int_quant);
    add(domain, "IntQuant", convert_int_quant);
    add(domain, "BipolarQuant", convert_bipolar_quant);
    add(domain, "Trunc", convert_trunc);
    add(domain, "FloatQuant", convert_float_quant);
    add(domain, "MultiThreshold", convert_multi_threshold);
    add(domain, "QuantAvgPool2d", convert_quantized_pool);
    add(domain, "MaxPoolNHWC", with_channels_last("MaxPool"));
  }
  for (const char* domain : {"qonnx.custom_op.channels_last", "finn.custom_op.channels_last"}) {
    for (const char* type : {"Conv", "MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool",
                             "BatchNormalization"})
      add(domain, type, with_channels_last(type));
  }
  add("com.microsoft", "NhwcConv", with_channels_last("Conv"));
}

}  // namespace npusim
