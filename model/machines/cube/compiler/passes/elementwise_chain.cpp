// A chain of up to six elementwise ops. A chain within a larger elementwise group is left for
// AutomaticUbFusion.
#include "machines/cube/compiler/passes/pass.hpp"

namespace npusim::cube {

const Pass kElementwiseChain{
    "TbeEltwiseFusionPass", Op::Kind::elementwise, [](const Matcher& in, OpId first) {
      constexpr size_t longest = 6;
      const std::vector<OpId> ops = in.chain(first, longest - 1);
      const auto continues = [&](BufferId input) {
        return in.is_free(in.graph.buffers[input].writer, Op::Kind::elementwise);
      };
      const auto goes_on = [&](OpId reader) { return in.may_follow(ops.back(), reader); };
      const bool whole = !any_of(in.graph.ops[first].inputs, continues) &&
                         !any_of(in.graph.result(ops.back()).readers, goes_on);
      return ops.size() > 1 && whole ? Match{ops} : Match{};
    }};

}  // namespace npusim::cube
