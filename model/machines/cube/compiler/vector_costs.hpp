#pragma once

#include "machines/cube/parameters.hpp"
#include "passes/patterns.hpp"

namespace npusim::cube {

/// Vector passes for each element of the node's first output.
double passes_per_result(const Graph& graph, const Node& node, const Parameters& chip);
double norm_passes(const Pattern& norm);
double mish_passes(const Parameters& chip);
/// Of one run of a decoder's attention, for all its scores.
double attention_passes(const Pattern& attention, const Parameters& chip);
/// The keys that a tile of its queries goes through, on average. Masked blocks are skipped.
int64_t keys_of_a_tile(const Pattern::Attention& sizes);

/// A pass in float32 has half the lanes, and so has a cast to or from it.
constexpr double kWidePasses = 2;
constexpr double kCastPasses = kWidePasses;
/// Two products, the shifted copy between them, and a sum.
constexpr double kRotaryPasses = 4;
/// A cast and a scale turn a stored integer into an element that the cube takes, or the reverse.
constexpr double kUnpackPasses = 2;

/// The share of its first input that a node reads.
double share_read(const Graph& graph, const Node& node);

}  // namespace npusim::cube
