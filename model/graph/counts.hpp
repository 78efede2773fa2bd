#pragma once

#include "graph/graph.hpp"

namespace npusim {

/// Dense multiply-adds of a convolution, padding taps included, of a matrix product or of a
/// recurrent layer's gates, those on a linear attention's state, or those that a user's kernel
/// states; otherwise 0.
int64_t macs_of(const Graph& graph, const Node& node);
/// The graph's MACs, with every repetition of its blocks.
int64_t macs_of(const Graph& graph);

/// Elements of the constants that a node reads.
int64_t parameters_of(const Graph& graph, const Node& node);
/// Counts a shared constant once, and a block's for each of its sets.
int64_t parameters_of(const Graph& graph);

/// Work for one output element of an elementwise node, with the savings that a constant operand
/// allows: a division becomes a multiplication, and so does a small power.
Arithmetic arithmetic_of(const Graph& graph, const Node& node);

/// Whether a user's kernel makes each output from the same element of its operands, with the ALU
/// alone, as an elementwise operator does.
bool is_pointwise_kernel(const Graph& graph, const Node& node);

/// Whether an operator has MACs, with its second operand as the weights.
bool multiplies(const Operator& op);
inline bool multiplies(const Node& node) { return multiplies(*node.op); }
/// Whether a node only reshapes or rearranges its elements.
inline bool only_moves(const Node& node) {
  return node.is(Family::reshape) || node.is(Family::movement);
}

/// Whether a node gives other results at each run, though its operands are constant.
inline bool is_random(const Node& node) { return node.is_any({"RandomUniform", "RandomNormal"}); }

/// The precision that was set for a node, or that its data types imply. Float32 gives `fallback`.
/// A linear attention has at least 16 bits.
Precision precision_of(const Graph& graph, const Node& node, Precision fallback);

struct Batching {
  int64_t frames = 1;  ///< In one run of the graph.
  int64_t axis = 0;
};

/// Finds the batch axis. It is the first, if all outputs and an input agree on its size and one of
/// them has three or more dimensions. If a window, attention or a loop works across the first, the
/// second is tried. Otherwise the graph has one frame. Frames that the user has stated go first.
Batching batching_of(const Graph& graph);
/// Whether `frames` divides the size of this axis in some input.
bool divides_an_input(const Graph& graph, int64_t frames, int64_t axis);
/// The size of a node's first axis, if each sample along it needs only that sample of the operands.
/// Otherwise 1.
int64_t independent_samples(const Graph& graph, const Node& node);
inline int64_t frames_of(const Graph& graph) { return batching_of(graph).frames; }

}  // namespace npusim
