#pragma once

#include "machines/gpnpu/compiler/ir/mapping.hpp"

namespace npusim::gpnpu {

/// Keeps the best few of many tilings of a group, by a guess that is far quicker than building a
/// region for each.
class TilingRanking {
 public:
  /// Tilings that are sure to take `to_beat` cycles are dropped.
  TilingRanking(const Conditions& conditions, const Group& group, double to_beat);

  /// Whether a tiling with the `main` tiles could win, even if the rest of the `positions` filled
  /// the array perfectly.
  bool could_win(const std::optional<Tiling>& main, int64_t positions) const;
  /// A tiling of the `main` tiles, if any, and then the `rest`.
  void offer(Packing packing, TapRoute window, const std::optional<Tiling>& main,
             const Tiling& rest);
  std::vector<Choice> best() &&;

 private:
  /// Cycles of one tile, by how they change with its partitions.
  struct TileCost {
    double shared_out = 0;  ///< Divided among the partitions.
    double repeated = 0;    ///< Done in full by each.
    double per_hop = 0;     ///< Passing inputs round them, for each hop between two.
    double windowed = 0;    ///< Moving all window inputs by one hop; divided like `shared_out`.
    double windowed_by_all = 0;  ///< The same, where each partition reads all channels.
    Halo window;                 ///< The widest.
    double loads = 0;            ///< For each row at the edge, before the partitions divide it.
    double stores = 0;
  };

  /// Cycles of the array and of its edge, which work side by side.
  struct Work {
    double issuing = 0;
    double moving = 0;
  };

  TileCost cost_with(TapRoute window) const;
  void add_work(const Tiling& tiling, TapRoute window, Work& work) const;

  const Conditions& conditions_;
  const Group& group_;
  Halo halo_;
  double to_beat_;
  double broadcast_;  ///< Cycles for the weights of one tile.
  TileCost by_mesh_;
  TileCost by_rows_;
  TileCost by_taps_;
  std::vector<std::pair<double, Choice>> in_patches_;
  std::vector<std::pair<double, Choice>> others_;
};

}  // namespace npusim::gpnpu
