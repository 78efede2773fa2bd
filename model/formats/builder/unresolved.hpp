#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.hpp"

// Operators that a reader could not read, and what to tell the user about them.
namespace npusim {

/// The placeholder operator of an unresolved node.
const Operator& unresolved_operator();
inline bool is_unresolved(const Node& node) { return node.op == &unresolved_operator(); }

/// What to say of an operator that holds a network which a vendor's compiler has already compiled.
std::optional<std::string> precompiled_problem(std::string_view type);

/// The resolved nodes that feed an unresolved node or give a graph output.
std::vector<NodeId> last_resolved_nodes(const Graph& graph);

/// As in "87.5% of the network's MACs". Where MACs are unknown, the share is of its weights.
std::string share_kept(const Graph& whole, const Graph& kept);

/// Refuses a graph with unresolved nodes, in one message with all problems and the ways round them.
void refuse_problems(const Graph& graph);

}  // namespace npusim
