// The bytes that weights and state take.
#pragma once

#include "graph/graph.hpp"

namespace npusim {

constexpr int64_t kUsualGroupSize = 128;
constexpr int64_t kScaleBytes = 2;

/// The bits of one stored weight of a node that runs in `precision`.
int64_t stored_bits_of(const Node& node, Precision precision);
/// The number of fp16 scales for the `k` weights of one output channel. With integer activations
/// and no group size it is 0, as requantization already has a scale for each channel.
int64_t scales_of(const Node& node, Precision precision, int64_t k);
/// The size of `count` weights, `k` to an output channel, with their scales.
Bytes stored_size(const Node& node, Precision precision, int64_t count, int64_t k);

/// The bytes for one run of a graph, with every repetition of its blocks.
struct Storage {
  Bytes weights;
  Bytes weights_read;  ///< Leaves out unchosen experts and unread rows of tables.
  Bytes state;
};
/// Float32 operators run in `fallback`.
Storage storage_of(const Graph& graph, Precision fallback);

}  // namespace npusim
