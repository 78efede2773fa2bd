// QONNX.
#include "formats/onnx/converters.hpp"

namespace npusim {

void add_qonnx_converters(Converters& /*converters*/) {}

}  // namespace npusim
