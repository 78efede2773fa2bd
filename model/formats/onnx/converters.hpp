#pragma once

#include <functional>
#include <map>

#include "formats/builder/builder.hpp"

namespace npusim {

/// Turns one ONNX node into graph nodes or constants, and gives its outputs.
using Converter = std::function<Tensors(Builder&, const SourceNode&)>;
/// By type, or for an operator of one domain alone by "domain.type".
using Converters = std::map<std::string, Converter, std::less<>>;

/// Null for an operator that is not supported.
const Converter* find_converter(std::string_view domain, std::string_view type);

const Converters& all_converters();

/// Tells the user that a scale found at run time is costed as a static one.
void notice_dynamic_quantization(Builder& builder);

// One file each. They add to or replace the converters that pass a node on as it is.
void add_operand_converters(Converters& converters);
void add_constant_converters(Converters& converters);
void add_quantized_converters(Converters& converters);
void add_composite_converters(Converters& converters);
void add_attention_converters(Converters& converters);
void add_runtime_attention_converters(Converters& converters);
void add_grouped_attention_converters(Converters& converters);
void add_expert_converters(Converters& converters);
void add_linear_attention_converters(Converters& converters);
void add_qonnx_converters(Converters& converters);
void add_random_converters(Converters& converters);
void add_sequence_converters(Converters& converters);
void add_vision_converters(Converters& converters);

}  // namespace npusim
