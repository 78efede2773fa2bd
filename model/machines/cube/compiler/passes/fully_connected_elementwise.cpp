// A matrix product and the elementwise ops after it.
#include "machines/cube/compiler/passes/pass.hpp"

namespace npusim::cube {

const Pass kFullyConnectedElementwise{"TbeFullyconnectionElemwiseDequantFusionPass",
                                      Op::Kind::product, [](const Matcher& in, OpId product) {
                                        // A bias, an activation and a residual add. The real limit
                                        // is not public.
                                        constexpr size_t most = 3;
                                        const std::vector<OpId> ops = in.chain(product, most);
                                        return ops.size() > 1 ? Match{ops} : Match{};
                                      }};

}  // namespace npusim::cube
