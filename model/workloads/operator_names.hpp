#pragma once

#include <string>
#include <unordered_map>

#include "graph/graph.hpp"

namespace npusim {

/// Finds the operators that a user names. The graph must outlive it.
class OperatorNames {
 public:
  explicit OperatorNames(const Graph& graph);

  /// Refuses a name that no operator has, with a suggestion.
  NodeId node_named(const std::string& name) const;

 private:
  const Graph& graph_;
  std::unordered_map<std::string, NodeId> nodes_;
};

}  // namespace npusim
