// Where reshapes and transpositions take a tensor's elements.
#pragma once

#include <optional>

#include "patterns/rewriter.hpp"

namespace npusim {

/// One of the nested loops that visit a source tensor's elements in a new order.
struct Loop {
  int64_t count = 1;
  int64_t stride = 1;  ///< In the source's elements.

  friend bool operator==(const Loop& a, const Loop& b) {
    return a.count == b.count && a.stride == b.stride;
  }
};
/// The outermost loop comes first. None has a count of 1, and no two neighbours could be one.
using ElementOrder = std::vector<Loop>;

ElementOrder joined(const std::vector<ElementOrder>& parts);
/// The loops that run along each axis of `shape`. Nothing if an axis begins inside a loop's step.
std::optional<std::vector<ElementOrder>> along_axes(ElementOrder order, const Shape& shape);

/// Whether a node gives all of its operand's elements, each once, and may be merged with others.
bool reorders(const Node& node);
/// The order after such a node.
std::optional<ElementOrder> after(const Graph& graph, const Node& node, const ElementOrder& order);
/// The order in which a chain of such nodes gives the elements of its first one's operand.
std::optional<ElementOrder> order_after(const Graph& graph, const std::vector<const Node*>& chain);

/// A Reshape to `shape`, and then a Transpose by `permutation`.
struct Transposition {
  Shape shape;
  Axes permutation;
};
/// The one that transposes the source's own axes into `order`, if there is one.
std::optional<Transposition> transposing_source(const ElementOrder& order, const Shape& source);
/// The one that gives `order` with the axes of `result`, if there is one.
std::optional<Transposition> transposing_into(const ElementOrder& order, const Shape& result);

/// Emits a transposition of `source` and a Reshape to `result`, but for the steps that change
/// nothing. The Transpose is named `name`.
TensorId emit_transposition(Emitter& emit, TensorId source, const Transposition& transposition,
                            const Shape& result, const std::string& name);

}  // namespace npusim
