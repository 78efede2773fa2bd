#pragma once

#include "machines/gpnpu/compiler/mapping.hpp"

namespace npusim::gpnpu {

/// Keeps the best few of many covers of a group, by a guess that is far quicker than building a
/// region for each.
class CoverRanking {
 public:
  CoverRanking(const Conditions& conditions, const Group& group);

  void offer(const Mapping& cover);
  std::vector<Mapping> best() &&;

 private:
  /// Cycles of one tile, by how they change with its partitions.
  struct TileCost {
    double shared_out = 0;  ///< Divided among them.
    double repeated = 0;    ///< Done in full by each.
    double per_hop = 0;     ///< Passing inputs round them, for each hop between two.
    double loads = 0;       ///< For each row at the edge, before the partitions divide it.
    double stores = 0;
  };

  TileCost cost_with(TapRoute window) const;
  double guess(const Mapping& cover);

  const Conditions& conditions_;
  const Group& group_;
  Halo halo_;
  std::optional<std::pair<TapRoute, TileCost>> latest_;
  std::vector<std::pair<double, Mapping>> kept_;
};

}  // namespace npusim::gpnpu
