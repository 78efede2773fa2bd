#pragma once

#include <memory>

#include "machines/gpnpu/compiler/memory/ocm_plan.hpp"
#include "machines/gpnpu/compiler/search/fusion.hpp"
#include "workloads/workload.hpp"

namespace npusim::gpnpu {

/// Regions and the places of their tensors, for one division of the batch and of the OCM.
struct Plan {
  std::shared_ptr<const KernelGraph> kernels;  ///< What `conditions` refers to.
  Conditions conditions;
  std::vector<FusedGroup> groups = {};
  std::vector<Region> regions = {};  ///< Of the first core.
  TensorPlacement placement = {};
  double cost = 0;
  std::vector<double> reference_costs = {};  ///< Of a split plan, with each of kReferenceLinks.

  bool is_split() const {
    return any_of(groups, [](const FusedGroup& fused) { return fused.split.ways > 1; });
  }
  /// A spill costs energy even where its time is hidden, so it must gain nearly 1% to be chosen.
  double cost_of(double cycles) const { return placement.complete ? cycles : cycles * 1.008; }
};

/// The plan with the least estimated cost, and then any whose estimate is too close to call. With
/// several `cores` for each frame, the best split plans are included too. All come by rising cost,
/// and `chip` must outlive them.
std::vector<Plan> best_plans(const Workload& workload, const Parameters& chip, int64_t cores);
/// The same for all the cores that work on one frame.
inline std::vector<Plan> best_plans(const Workload& workload, const Parameters& chip) {
  return best_plans(workload, chip, chip.cores_of_a_batch());
}

}  // namespace npusim::gpnpu
