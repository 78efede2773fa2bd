// State is what one invocation leaves for the next.
#pragma once

#include "graph/graph.hpp"

namespace npusim {

/// A Concat or a scatter that adds a few rows to a cache.
struct Append {
  TensorId cache = 0;  ///< An input of the graph.
  TensorId rows = 0;
};
std::optional<Append> append_of(const Graph& graph, const Node& node);

/// Whether a node appends to a cache that the graph puts out, whole or in part. Then only the new
/// rows are written.
bool updates_in_place(const Graph& graph, const Node& node);
/// Whether an output is a cache that is appended to in place, and so needs no copy.
bool is_kept_in_place(const Graph& graph, TensorId output);

/// Whether state is that of a linear attention, or the last inputs of a convolution. Unlike a cache
/// it has a fixed size, and every step renews it.
bool is_recurrent_state(const Graph& graph, TensorId state);

/// Bytes of one element of a tensor that no host sees. Float32 is stored in `precision`.
int64_t private_bytes(const Tensor& tensor, Precision precision);

}  // namespace npusim
