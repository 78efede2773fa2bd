// The layout in which each operator works.
#pragma once

#include <functional>

#include "machines/cube/compiler/op_graph.hpp"

namespace npusim::cube {

/// Gives the layout in which a tensor was written.
using LayoutOf = std::function<Layout(TensorId)>;

/// The layout of the node's results, whose elements have `width` bytes.
Layout layout_for(const Graph& graph, const Node& node, int64_t width, const LayoutOf& written_in);
/// The layout in which a node that works in `layout` reads `input`.
Layout layout_of_input(const Graph& graph, const Node& node, TensorId input, Layout layout,
                       const LayoutOf& written_in);

Shape padded(Shape shape, Layout layout, int64_t width);
/// Whether a tensor's rows are a whole number of 32-byte blocks.
bool has_whole_rows(const Shape& shape, int64_t width);
/// Whether a Concat, Split, Slice or Pad leaves the blocks of 5HD whole.
bool cuts_whole_blocks(const Graph& graph, const Node& node, int64_t width);
/// Whether a node is a Concat of maps that follow each other whole in its result.
bool joins_whole_maps(const Graph& graph, const Node& node);
/// The elements that lie together in a plain tensor, and that a TransData moves as one row.
int64_t row_between(const Shape& shape, Layout from, Layout to);
/// The same for a Transpose. Where its operand and its result differ, the row that is unaligned.
int64_t row_of_a_transpose(const Graph& graph, const Node& node, int64_t width);

}  // namespace npusim::cube
