#pragma once

#include <bitset>
#include <optional>

#include "core/limits.hpp"
#include "graph/graph.hpp"

namespace npusim::gpnpu {

/// The axes of a tensor that lie along the LRM. The others go across the PEs. Axes of size 1 are
/// never marked, so that equal layouts compare equal.
using Layout = std::bitset<limits::kRank>;

Layout layout_of(const Shape& shape, const Axes& depth_axes);
/// Axis 1, as convolutions have it.
Layout channel_layout(const Shape& shape);
int64_t depth_of(const Shape& shape, Layout layout);
int64_t positions_of(const Shape& shape, Layout layout);

/// Nothing where the reshape mixes positions and depth.
std::optional<Layout> reshaped(const Shape& from, Layout layout, const Shape& to);
/// Nothing where the transposition reorders the positions.
std::optional<Layout> transposed(const Shape& from, Layout layout, const Axes& order);
/// The layout of an operand that is broadcast to a result of this rank and layout.
Layout of_operand(const Shape& operand, size_t result_rank, Layout result);

/// The layout that a tensor's next readers would like, for a kernel that is free to choose.
Layout wanted_layout(const Graph& graph, TensorId tensor);

}  // namespace npusim::gpnpu
