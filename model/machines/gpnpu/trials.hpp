#pragma once

#include "fabric/harness.hpp"
#include "machines/gpnpu/compiler/search/finalists.hpp"

namespace npusim::gpnpu {

/// The compiler's trial runs, on a harness that must outlive them.
Trials trials_on(Harness& harness);

}  // namespace npusim::gpnpu
