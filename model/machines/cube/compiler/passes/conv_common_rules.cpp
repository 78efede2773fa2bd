// A convolution and one elementwise op. Quantization was folded into both when the file was read.
#include "machines/cube/compiler/passes/pass.hpp"

namespace npusim::cube {

const Pass kConvCommonRules{"TbeConvCommonRules0FusionPass", Op::Kind::convolution,
                            [](const Matcher& in, OpId conv) {
                              const std::vector<OpId> ops = in.chain(conv, 1);
                              return ops.size() == 2 ? Match{ops} : Match{};
                            }};

}  // namespace npusim::cube
