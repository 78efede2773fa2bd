// The UB fusion passes. Each file holds one, under the name that CANN gives it.
#pragma once

#include "machines/cube/compiler/op_graph.hpp"

namespace npusim::cube {

struct Match {
  std::vector<OpId> ops;  ///< In order; none where the pass does not match.
  std::vector<std::string> objections = {};
};

/// What a pass sees: the graph, and which ops an earlier match has taken.
struct Matcher {
  const OpGraph& graph;
  const Parameters& chip;
  const std::vector<bool>& taken;

  bool is_free(OpId op, Op::Kind kind) const {
    return op != kNoOp && !taken[op] && graph.ops[op].kind == kind;
  }
  /// Whether `next` is a free elementwise op whose result has as many elements as `op`'s.
  bool may_follow(OpId op, OpId next) const {
    return is_free(next, Op::Kind::elementwise) &&
           graph.result(next).elements == graph.result(op).elements;
  }
  /// `first`, and up to `most` ops that may follow it, each the only reader of the one before.
  std::vector<OpId> chain(OpId first, size_t most) const {
    std::vector<OpId> ops{first};
    while (ops.size() <= most && may_follow(ops.back(), graph.sole_reader(ops.back())))
      ops.push_back(graph.sole_reader(ops.back()));
    return ops;
  }
};

struct Pass {
  std::string_view name;
  Op::Kind first;
  Match (*match)(const Matcher&, OpId first);
};

extern const Pass kConvAddRealDivTransdata;
extern const Pass kConvSigmoidMul;
extern const Pass kConvDoubleIn;
extern const Pass kConvCommonRules;
extern const Pass kFullyConnectedElementwise;
extern const Pass kElementwiseChain;
extern const Pass kAutomaticUbFusion;

}  // namespace npusim::cube
