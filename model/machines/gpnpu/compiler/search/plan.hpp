#pragma once

#include <memory>

#include "machines/gpnpu/compiler/cost/thresholds.hpp"
#include "machines/gpnpu/compiler/memory/ocm_plan.hpp"
#include "machines/gpnpu/compiler/search/fusion.hpp"
#include "machines/gpnpu/compiler/search/lowerings.hpp"

namespace npusim::gpnpu {

/// The choices from which a plan was made, beside its conditions.
struct PlanOrigin {
  int64_t cores = 1;
  Bytes weight_room;  ///< What the tensors had to leave free.
  bool sliced = false;
  std::set<NodeId> separate = {};
};

/// Regions and the places of their tensors, for one division of the batch and of the OCM.
struct Plan {
  std::shared_ptr<const KernelGraph> kernels;  ///< What `conditions` refers to.
  Conditions conditions;
  PlanOrigin origin;
  std::vector<FusedGroup> groups = {};
  std::vector<Region> regions = {};  ///< Of the first core.
  /// Each group's mapping when the tensors were placed. It is chosen again once their places are
  /// known.
  std::vector<Mapping> placed_as = {};
  TensorPlacement placement = {};
  double cost = 0;
  std::vector<double> reference_costs = {};  ///< Of a split plan, with each of kReferenceLinks.

  bool is_split() const {
    return any_of(groups, [](const FusedGroup& fused) { return fused.split.ways > 1; });
  }
  /// Whether fetching weights for each tile more than doubles their traffic.
  bool multiplies_its_weights() const {
    Bytes once;
    Bytes fetched;
    for (const Region& region : regions) {
      once += region.weights;
      fetched += region.fetched_weights();
    }
    return fetched > once * 2;
  }
  double cost_of(double cycles) const {
    if (kernels->refetches_shared_weights || multiplies_its_weights())
      return cycles * thresholds::kRefetchPenalty;
    return placement.complete ? cycles : cycles * thresholds::kSpillPenalty;
  }
};

/// The plan with the least estimated cost, and then any whose estimate is too close to call. With
/// several cores for each frame, the best split plans are included too. All come by rising cost,
/// and `chip` must outlive them. Refuses where no plan can follow `forced`.
std::vector<Plan> best_plans(const Workload& workload, const Parameters& chip,
                             const std::vector<Lowering>& lowerings, const ForcedMapping& forced,
                             MappingCache& memory);
/// The same from the promising lowerings, with nothing forced.
std::vector<Plan> best_plans(const Workload& workload, const Parameters& chip);

/// Whether the final mappings would give the tensors the places that `placed_as` gave them.
bool is_placed_as_mapped(const Plan& plan);

}  // namespace npusim::gpnpu
