#pragma once

#include <vector>

#include "machines/gpnpu/compiler/search/mapping_cache.hpp"
#include "workloads/workload.hpp"

namespace npusim::gpnpu {

/// The forms of a workload that are worth planning. Each attention runs as one kernel or operator
/// by operator, whichever is faster; where that is too close to call, there are two forms.
std::vector<KernelGraph> promising_lowerings(const Workload& workload, const Parameters& chip,
                                             MappingCache& memory);

}  // namespace npusim::gpnpu
