#pragma once

#include <functional>
#include <stdexcept>

#include "graph/graph.hpp"

namespace npusim {

/// A rewrite that does not apply, or would be absurdly large. The message says which.
class RewriteRefused : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Adds the nodes that replace one node of an old graph to a new one.
class Emitter {
 public:
  Emitter(const Graph& old, const Node& node, Graph& graph, const std::vector<TensorId>& renumbered)
      : old(old), node(node), graph_(graph), renumbered_(renumbered) {}

  const Graph& old;
  const Node& node;

  /// The new graph's number for a tensor of the old one.
  TensorId carried(TensorId tensor) const { return renumbered_[tensor]; }
  TensorId input(size_t index) const { return carried(node.inputs[index]); }
  Shape shape(TensorId tensor) const { return graph_.shape(tensor); }
  DataType data_type(TensorId tensor) const { return graph_.tensor(tensor).type.data; }

  /// Adds a node that is named after the old node, and has its precision and its place in a loop or
  /// block. One that takes over the old node's multiplying also takes its quantization.
  TensorId add(std::string_view type, std::vector<TensorId> inputs, Attributes attributes = {});
  /// Adds a node as it is, even with the name of one that the rewrite makes needless. Its inputs
  /// must be tensors of the new graph.
  TensorId add(Node added);
  TensorId constant(TensorType type, std::vector<double> values, const std::string& role = "");
  TensorId scalar(double value) { return constant({DataType::f32, {}}, {value}); }
  /// Elements `start` to `start` + `sizes` - 1 on each axis.
  TensorId slice(TensorId tensor, const Shape& start, const Shape& sizes);
  TensorId reshape(TensorId tensor, const Shape& shape);

 private:
  Graph& graph_;
  const std::vector<TensorId>& renumbered_;
};

/// Gives the tensors that stand for the node's outputs. To refuse, it must throw RewriteRefused
/// before it adds anything.
using Rewrite = std::function<std::vector<TensorId>(Emitter&)>;

/// A copy of `graph` in which each node that `choose` gives a rewrite for is replaced. `on_done` is
/// called for each such node, with "" or with the reason why it was left as it is.
Graph rewritten(const Graph& graph, const std::function<Rewrite(const Node&)>& choose,
                const std::function<void(const Node&, const std::string& refusal)>& on_done);

}  // namespace npusim
