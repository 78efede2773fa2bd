#pragma once

#include "machines/npu/compiler/support.hpp"

namespace npusim::npu {

/// Operators that run together, before they have tasks.
struct Group {
  Support support;  ///< Of the first.
  std::vector<NodeId> nodes;
  std::optional<TensorId> residual = std::nullopt;
  int64_t bytes_a_channel = 0;  ///< Of bias and scale.
  bool is_pooled = false;       ///< The last is a pool.
};

struct Grouping {
  std::vector<Group> groups;  ///< In the order in which they run.
  std::vector<NodeId> views;
};

/// Behind a layer of the array or of the output stage come a bias, a scale, one residual, one table
/// and ReLUs. A known function, such as a norm, falls back as a whole.
Grouping group_operators(const Graph& graph, const Layouts& layouts, const Parameters& chip);

}  // namespace npusim::npu
