#pragma once

#include <functional>
#include <vector>

#include "machines/gpnpu/compiler/multicore/split.hpp"
#include "machines/gpnpu/compiler/search/forced_regions.hpp"
#include "machines/gpnpu/compiler/search/mapping_cache.hpp"

namespace npusim::gpnpu {

struct FusedGroup {
  Group group;
  Mapping mapping;  ///< Of the largest share, where it is split.
  Split split = {};
};

/// Gives a group's cheapest mapping, as choose_plain_mapping does with that limit.
using GroupPricer = std::function<std::optional<Choice>(const Group&, double limit)>;

inline GroupPricer on_one_core(const Conditions& conditions, MappingCache& memory) {
  return [&, kernels = keys_of_kernels(conditions.graph)](const Group& group, double limit) {
    return memory.choose(conditions, group, limit, kernels);
  };
}

/// Cuts the kernels into the regions with the least estimated cost. Those that are `forced` come
/// without a mapping. Refuses a kernel that fits the LRM in no mapping; `source` names its
/// operator.
std::vector<FusedGroup> fuse(const Conditions& conditions, const Graph& source,
                             const ForcedRegions& forced, const GroupPricer& price);

/// In quotes, for a message.
std::string kernel_name(const Kernel& kernel, const Graph& source);
/// `obstacle_to_joining` in words, or "" where there is none.
std::string describe_obstacle(const KernelGraph& graph, const Graph& source, int64_t first,
                              int64_t next);

/// The cost of the best regions on one core for the kernels from `begin` up to `end`, or infinity
/// where a kernel does not fit.
double fused_cost(const Conditions& conditions, int64_t begin, int64_t end, MappingCache& memory);

}  // namespace npusim::gpnpu
