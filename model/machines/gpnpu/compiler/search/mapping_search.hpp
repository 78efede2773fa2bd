#pragma once

#include <optional>

#include "machines/gpnpu/compiler/cost/estimate.hpp"

namespace npusim::gpnpu {

/// The least that a plain spatial mapping could cost, with one route of its taps and one number of
/// partitions. Searches that differ only in `ddr_hides` or in their limit can share them.
struct SpatialBound {
  TapRoute window;
  int64_t partitions;
  Estimate at_best;
  bool is_rough = false;  ///< It is a `rough_bound`, as the region has not been built.
};

/// A search's working memory.
struct SearchSpace {
  Region& region;
  std::vector<SpatialBound>& bounds;
};

/// The cheapest mapping of a group that fits the LRM, if any does. A result that costs more than
/// `limit` may not fit: it only shows that nothing is within the limit.
std::optional<Choice> choose_plain_mapping(const Conditions& conditions, const Group& group,
                                           SearchSpace space, double limit);
/// The step after `choose_plain_mapping`. Gives `plain` back where no packed mapping is cheaper.
std::optional<Choice> improve_by_packing(const Conditions& conditions, const Group& group,
                                         SearchSpace space, const std::optional<Choice>& plain,
                                         double limit);

/// Both steps, with no limit. `scratch` is working memory.
std::optional<Choice> choose_mapping(const Conditions& conditions, const Group& group,
                                     Region& scratch);

/// Up to `count` mappings: that of `choose_mapping`, and then the cheapest that differ from it and
/// from each other in their tiles, loops or buffering.
std::vector<Choice> best_mappings(const Conditions& conditions, const Group& group, size_t count);

/// The LRM that a group needs when it is cut as finely as it can be.
Bytes least_lrm(const Conditions& conditions, const Group& group);

}  // namespace npusim::gpnpu
