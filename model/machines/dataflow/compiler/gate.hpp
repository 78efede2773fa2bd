#pragma once

#include "passes/patterns.hpp"

namespace npusim::dataflow {

/// Which operators the chip takes.
class Gate {
 public:
  Gate(const Graph& graph, const Patterns& patterns);

  /// Why the compiler refuses this operator itself, or "".
  const std::string& refusal(NodeId node) const { return refusals_[node]; }
  /// Whether the operator is refused, or depends on one that is.
  bool on_host(NodeId node) const { return on_host_[node]; }

 private:
  std::vector<std::string> refusals_;
  std::vector<bool> on_host_;
};

/// Whether a node changes only how later layers read a stream, and so needs no layer.
bool is_view(const Graph& graph, const Node& node);

}  // namespace npusim::dataflow
