// Where a mapping file's cuts and regions fall among the kernels.
#pragma once

#include <map>

#include "machines/gpnpu/compiler/ir/group.hpp"
#include "workloads/forced_mapping.hpp"

namespace npusim::gpnpu {

/// Throws a CannotRun: the mapping file asks at `place` for what this chip cannot do.
[[noreturn]] void refuse_forced(const std::string& place, std::string message,
                                std::string advice = "");

/// Kernels `first` to `last`, both included.
struct KernelRange {
  int64_t first = 0;
  int64_t last = 0;
};

/// Finds operators among the kernels, which must outlive it.
class KernelFinder {
 public:
  KernelFinder(const KernelGraph& graph, const Graph& source);

  /// The one that lists the node.
  int64_t kernel_of(NodeId node) const { return kernels_.at(node); }
  bool is_absorbed(NodeId node) const { return absorbed_[node]; }
  /// The region that some operators stand for: from the first to the last that has work, with as
  /// many of the last one's further kernels as can join.
  KernelRange range_of(const std::vector<NodeId>& nodes) const;
  /// The first kernel after an operator's work.
  int64_t end_of(NodeId node) const;

 private:
  const KernelGraph& graph_;
  std::vector<int64_t> kernels_;
  std::vector<bool> absorbed_;
};

class ForcedRegions {
 public:
  ForcedRegions() = default;
  /// Refuses regions that overlap, hold a cut or cannot be fused. `forced` must outlive it.
  ForcedRegions(const ForcedMapping& forced, const KernelGraph& graph, const Graph& source);

  /// The region that begins with this kernel, or null.
  const ForcedRegion* region_at(int64_t kernel) const;
  /// The place that asks for a cut before this kernel, or "".
  std::string place_of_cut(int64_t kernel) const;
  /// The next kernel that must begin a region, or else `end`.
  int64_t next_cut(int64_t kernel, int64_t end) const;

 private:
  std::map<int64_t, const ForcedRegion*> regions_;
  std::map<int64_t, std::string> cuts_;
};

}  // namespace npusim::gpnpu
