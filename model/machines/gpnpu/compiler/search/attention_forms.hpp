#pragma once

#include <set>

#include "machines/gpnpu/compiler/ir/kernel.hpp"

namespace npusim::gpnpu {

/// The nodes of the attention kernels that fit the LRM in no mapping, and so must run one by one.
/// Only the lowered graph tells, since an operand may arrive wider than the kernel's precision.
std::set<NodeId> unfit_attentions(const KernelGraph& graph, const Parameters& chip);

/// The nodes of the attentions whose queries come from a list in `joined`, but that work on a map
/// in `separate`, where they inherit it from the attention before. A list can be partitioned more
/// freely, so their cost in `separate` says nothing of running them apart alone. None in a
/// large graph, which would take too long to plan once more.
std::set<NodeId> attentions_that_inherit_a_map(const KernelGraph& joined,
                                               const KernelGraph& separate);

}  // namespace npusim::gpnpu
