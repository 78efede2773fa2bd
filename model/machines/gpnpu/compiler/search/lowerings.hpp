#pragma once

#include <memory>
#include <set>
#include <vector>

#include "machines/gpnpu/compiler/search/mapping_cache.hpp"
#include "workloads/forced_mapping.hpp"

namespace npusim::gpnpu {

struct Lowering {
  std::set<NodeId> separate;  ///< The nodes of the attentions that run operator by operator.
  std::shared_ptr<const KernelGraph> kernels;
};

/// The forms of a workload that are worth planning. Each attention runs as one kernel or operator
/// by operator, whichever is faster; where that is too close to call, there are two forms.
std::vector<Lowering> promising_lowerings(const Workload& workload, const Parameters& chip,
                                          const ForcedMapping& forced, MappingCache& memory);

}  // namespace npusim::gpnpu
