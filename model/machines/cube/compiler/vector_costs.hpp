#pragma once

#include "graph/geometry.hpp"
#include "machines/cube/parameters.hpp"
#include "patterns/patterns.hpp"

namespace npusim::cube {

/// Vector passes for each element of the node's first output.
double passes_per_result(const Graph& graph, const Node& node, const Parameters& chip);
double norm_passes(const Pattern& norm);
double mish_passes(const Parameters& chip);
/// The vector passes for all the scores of one run of a decoder's attention.
double attention_passes(const Pattern& attention, const Parameters& chip);
/// The mean number of keys that a tile of queries reads. Masked blocks are skipped.
int64_t keys_of_a_tile(const Pattern::Attention& sizes);

/// float32 has half the lanes, so an operation in it, or a cast to or from it, counts as two
/// passes.
constexpr double kWidePasses = 2;
constexpr double kCastPasses = kWidePasses;
/// A rotary embedding takes two products, a shifted copy and a sum.
constexpr double kRotaryPasses = 4;
/// A cast and a scale turn a stored integer into an element that the cube takes, or the reverse.
constexpr double kUnpackPasses = 2;

/// The share of its first input that a node reads.
double share_read(const Graph& graph, const Node& node);

/// The tokens that a linear attention takes together. Too few to fill the cube go one by one.
int64_t tokens_of_a_block(const Scan& scan);
/// What a reordering takes beyond its usual passes. A row of `row` elements that is no whole number
/// of blocks cannot share an instruction with the next.
double passes_for_unaligned_rows(int64_t elements, int64_t row, int64_t width,
                                 const Parameters& chip);

}  // namespace npusim::cube
