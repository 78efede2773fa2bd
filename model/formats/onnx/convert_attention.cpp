// Attention in its fused forms.
#include "formats/onnx/converters.hpp"

namespace npusim {

void add_attention_converters(Converters& /*converters*/) {}

}  // namespace npusim
