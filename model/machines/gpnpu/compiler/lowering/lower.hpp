#pragma once

#include "machines/gpnpu/compiler/kernel.hpp"

namespace npusim::gpnpu {

enum class AttentionStyle { one_kernel, operator_by_operator };

/// Turns every operator into kernels, a kernel's epilogue, or a view.
KernelGraph lower(const Graph& graph, const Parameters& chip, AttentionStyle attention);

}  // namespace npusim::gpnpu
