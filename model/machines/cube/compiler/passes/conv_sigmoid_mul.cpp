// A convolution with its SiLU.
#include "machines/cube/compiler/passes/pass.hpp"

namespace npusim::cube {

const Pass kConvSigmoidMul{"TbeConvSigmoidMulQuantFusionPass", Op::Kind::convolution,
                           [](const Matcher& in, OpId conv) -> Match {
                             const Buffer& result = in.graph.result(conv);
                             if (result.readers.size() != 2 || result.is_output) return {};
                             const OpId sigmoid = result.readers[0];
                             const OpId mul = result.readers[1];
                             const bool fits =
                                 in.graph.ops[sigmoid].type == "Sigmoid" &&
                                 in.graph.ops[mul].type == "Mul" && in.may_follow(conv, sigmoid) &&
                                 in.may_follow(conv, mul) && in.graph.sole_reader(sigmoid) == mul;
                             return fits ? Match{{conv, sigmoid, mul}} : Match{};
                           }};

}  // namespace npusim::cube
