#pragma once

#include <functional>
#include <map>

#include "formats/onnx/builder.hpp"

namespace npusim {

/// Turns one ONNX node into graph nodes or constants, and gives its outputs.
using Converter = std::function<Tensors(Builder&, const SourceNode&)>;
using Converters = std::map<std::string, Converter, std::less<>>;

/// Null for an operator that is not supported.
const Converter* find_converter(std::string_view domain, std::string_view type);

/// Why an operator without a converter cannot be read.
std::string_view why_unsupported(std::string_view type);

// One file each. They add to or replace the converters that pass a node on as it is.
void add_operand_converters(Converters& converters);
void add_constant_converters(Converters& converters);
void add_quantized_converters(Converters& converters);
void add_composite_converters(Converters& converters);

}  // namespace npusim
