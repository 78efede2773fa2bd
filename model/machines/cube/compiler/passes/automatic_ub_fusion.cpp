// Up to 29 elementwise ops that are left over, in any pattern.
#include <set>

#include "machines/cube/compiler/passes/pass.hpp"

namespace npusim::cube {

const Pass kAutomaticUbFusion{
    "AutomaticUbFusion", Op::Kind::elementwise, [](const Matcher& in, OpId first) {
      constexpr size_t most = 29;
      std::vector<OpId> ops;
      // Readers are taken in graph order, so any that is left out comes after the whole group and
      // can wait for its kernel.
      for (std::set<OpId> readers{first};
           !readers.empty() && ops.size() < most && in.may_follow(first, *readers.begin());) {
        ops.push_back(readers.extract(readers.begin()).value());
        readers.insert(in.graph.result(ops.back()).readers.begin(),
                       in.graph.result(ops.back()).readers.end());
      }
      return ops.size() > 1 ? Match{ops} : Match{};
    }};

}  // namespace npusim::cube
