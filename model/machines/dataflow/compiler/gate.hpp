#pragma once

#include "patterns/patterns.hpp"

namespace npusim::dataflow {

/// Which operators the chip takes. It refuses only what a source shows to be refused, and what no
/// layer could do. An operator on which the sources are silent is untested, and runs.
class Gate {
 public:
  Gate(const Graph& graph, const Patterns& patterns);

  /// Why the compiler refuses this operator itself, or "".
  const std::string& refusal(NodeId node) const { return rulings_[node].refusal; }
  /// Why this operator may not compile, or "".
  const std::string& doubt(NodeId node) const { return rulings_[node].doubt; }
  /// Whether the operator is refused, or depends on one that is.
  bool on_host(NodeId node) const { return rulings_[node].on_host; }
  /// Whether the operator changes only how later layers read a stream, and so needs no layer.
  bool is_view(NodeId node) const { return rulings_[node].is_view; }

 private:
  struct Ruling {
    std::string refusal;
    std::string doubt;
    bool on_host = false;
    bool is_view = false;
  };

  std::vector<Ruling> rulings_;
};

/// Whether a node is a reshape or a transpose.
inline bool rearranges(const Node& node) {
  return node.is(Family::reshape) || node.is("Transpose");
}

}  // namespace npusim::dataflow
