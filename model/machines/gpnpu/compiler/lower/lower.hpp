#pragma once

#include <set>

#include "machines/gpnpu/compiler/ir/kernel.hpp"
#include "patterns/patterns.hpp"

namespace npusim::gpnpu {

/// Turns every operator into kernels, a kernel's epilogue, or a view. An attention becomes one
/// kernel, unless its nodes are among those to keep `apart`.
KernelGraph lower(const Graph& graph, const Patterns& patterns, const Parameters& chip,
                  const std::set<NodeId>& apart = {});

}  // namespace npusim::gpnpu
