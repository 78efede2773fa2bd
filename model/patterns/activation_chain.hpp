#pragma once

#include <functional>

#include "graph/graph.hpp"

namespace npusim {

/// Whether a node is elementwise, or a batch norm, with one result for each element of its
/// variable operands and no constant larger than one value a channel.
bool is_pointwise(const Graph& graph, const Node& node);

/// The longest chain of pointwise nodes that is a function of `tensor` alone, such as a SiLU or a
/// bias and a ReLU. Nothing else reads `tensor` or the inner results. The last node ends the chain.
std::vector<NodeId> activation_chain(const Graph& graph, TensorId tensor,
                                     const std::function<bool(NodeId)>& allowed);

}  // namespace npusim
