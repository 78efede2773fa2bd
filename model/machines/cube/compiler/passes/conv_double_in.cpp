// A convolution and two elementwise ops, the second reading only the first: a residual add and its
// ReLU.
#include "machines/cube/compiler/passes/pass.hpp"

namespace npusim::cube {

const Pass kConvDoubleIn{
    "TbeConvDoubleInFusionPass", Op::Kind::convolution, [](const Matcher& in, OpId conv) {
      const std::vector<OpId> ops = in.chain(conv, 2);
      return ops.size() == 3 && in.graph.ops[ops[2]].inputs.size() == 1 ? Match{ops} : Match{};
    }};

}  // namespace npusim::cube
