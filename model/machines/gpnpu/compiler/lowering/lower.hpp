#pragma once

#include "machines/gpnpu/compiler/kernel.hpp"

namespace npusim::gpnpu {

/// Turns every operator into kernels, a kernel's epilogue, or a view.
KernelGraph lower(const Graph& graph, const Parameters& chip);

}  // namespace npusim::gpnpu
