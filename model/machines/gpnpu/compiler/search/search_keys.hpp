// What the compiler's remembered answers depend on. A field that the lowering, the regions or the
// estimates come to read must be added to one of these keys, or to `key_of_core`.
#pragma once

#include <set>

#include "machines/gpnpu/compiler/ir/mapping.hpp"

namespace npusim::gpnpu {

/// Of what DDR's traffic costs a core.
CacheKey key_of_ddr(const Parameters& chip);
/// Of all else that a mapping's cost depends on, but for `packs` and `ddr_hides`. `kernels` saves
/// time, and is empty or the `keys_of_kernels` of its graph.
CacheKey key_of_group(const Conditions& conditions, const Group& group,
                      const std::vector<CacheKey>& kernels);
std::vector<CacheKey> keys_of_kernels(const KernelGraph& graph);
/// Of the arguments of `lower`.
CacheKey key_of_lowering(const Graph& graph, const Parameters& chip, const std::set<NodeId>& apart,
                         const std::set<TensorId>& held, bool refetches);

/// All that one search for a mapping depends on.
struct SearchQuestion {
  CacheKey core;
  CacheKey ddr;
  CacheKey group;
  double limit = 0;
  double limit_of_plain = 0;  ///< For a search that improves on a plain mapping.
  int64_t ddr_hides = 0;
};
CacheKey key_of_search(const SearchQuestion& question);

/// False where no mapping of the group costs more or less on another DDR.
bool depends_on_ddr(const Conditions& conditions, const Group& group);

}  // namespace npusim::gpnpu
