#pragma once

#include <optional>

#include "machines/gpnpu/compiler/ir/kernel.hpp"

namespace npusim::gpnpu {

/// A branch is a run of kernels that treat each sample of their first axis alone, as a classifier
/// does with a detector's crops. Gives the kernels with each branch whose tensors overflow `room`
/// cut into slices of samples that fit, or nothing where there is no such branch. `room` is one
/// frame's.
std::optional<KernelGraph> with_sliced_branches(const KernelGraph& kernels, const Graph& source,
                                                Bytes room);

}  // namespace npusim::gpnpu
