// The bytes that weights and state take.
#pragma once

#include "graph/graph.hpp"

namespace npusim {

constexpr int64_t kUsualGroupSize = 128;
constexpr int64_t kScaleBytes = 2;

/// The fp16 scales that go with the `k` weights of one output. Integer activations need none,
/// unless the node has a group size: their requantization has a scale for each channel.
int64_t scales_of(const Node& node, Precision precision, int64_t k);
/// `count` weights, in outputs of `k` each, with their scales.
Bytes stored_size(const Node& node, Precision precision, int64_t count, int64_t k);

/// Of one run of a graph, with every repetition of its blocks.
struct Storage {
  Bytes weights;
  Bytes weights_read;  ///< Without the experts and the rows of tables that a run passes over.
  Bytes state;
};
/// Float32 operators run in `fallback`.
Storage storage_of(const Graph& graph, Precision fallback);

}  // namespace npusim
