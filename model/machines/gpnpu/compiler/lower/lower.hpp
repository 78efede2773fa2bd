#pragma once

#include <set>

#include "machines/gpnpu/compiler/ir/kernel.hpp"
#include "patterns/patterns.hpp"

namespace npusim::gpnpu {

/// Turns every operator into kernels, a kernel's epilogue, or a view. An attention becomes one
/// kernel, unless its nodes are among those to keep `apart`. The weights in `held` become tensors,
/// which the OCM can hold from their first reader to their last.
KernelGraph lower(const Graph& graph, const Patterns& patterns, const Parameters& chip,
                  const std::set<NodeId>& apart = {}, const std::set<TensorId>& held = {});

}  // namespace npusim::gpnpu
