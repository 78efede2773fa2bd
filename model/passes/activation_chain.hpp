#pragma once

#include <functional>

#include "graph/graph.hpp"

namespace npusim {

/// Whether a node is elementwise, or a batch norm, with one result for each element of its
/// variable operands and no constant larger than one value a channel.
bool is_pointwise(const Graph& graph, const Node& node);

/// The most pointwise nodes that together are one function of `tensor` alone, such as a SiLU or a
/// bias and a ReLU. Nothing else reads `tensor` or their inner results. The last gives the result.
std::vector<NodeId> activation_chain(const Graph& graph, TensorId tensor,
                                     const std::function<bool(NodeId)>& allowed);

}  // namespace npusim
