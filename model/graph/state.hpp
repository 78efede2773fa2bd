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
/// Whether an output is such a cache, and so needs no copy.
bool is_kept_in_place(const Graph& graph, TensorId output);

/// Bytes of an element that no host sees. A float32 one has the width of `precision`.
int64_t private_bytes(const Tensor& tensor, Precision precision);

}  // namespace npusim
