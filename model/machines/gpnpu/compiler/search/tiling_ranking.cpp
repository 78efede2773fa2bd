#include "machines/gpnpu/compiler/search/tiling_ranking.hpp"

#include "machines/gpnpu/compiler/regions/region_parts.hpp"

namespace npusim::gpnpu {

TilingRanking::TilingRanking(const Conditions& conditions, const Group& group, double to_beat)
    : conditions_(conditions),
      group_(group),
      to_beat_(to_beat - conditions.chip.launch_cycles),
      broadcast_(group.weights.real() / conditions.chip.broadcast_bytes_per_cycle()),
      by_mesh_(cost_with(TapRoute::mesh)),
      by_rows_(by_mesh_),
      by_taps_(by_mesh_) {
  const std::vector<Operand>& operands = conditions.graph.kernels[group.first].operands;
  if (!operands.empty() && operands[0].stencil.gathers > 0) {
    by_rows_ = cost_with(TapRoute::rows_by_dma);
    by_taps_ = cost_with(TapRoute::taps_by_dma);
  }
  for (const Group::Load& load : group.loads) halo_.widen(load.halo);
}

TilingRanking::TileCost TilingRanking::cost_with(TapRoute window) const {
  const Parameters& chip = conditions_.chip;
  const KernelGraph& graph = conditions_.graph;
  const Operand* const main = graph.kernels[group_.first].operands.data();
  const auto stencil_of = [&](const Operand& operand) {
    return operand.stencil.through(&operand == main ? window : TapRoute::mesh);
  };
  TileCost cost;
  for (int64_t index = group_.first; index <= group_.last; ++index) {
    const Kernel& kernel = graph.kernels[index];
    const auto price = [&](const Instructions& block) {
      return issue_cycles(block, kernel.precision, chip).total();
    };
    Instructions output = kernel.per_output;
    output.mac = real(ceil_div(kernel.macs_per_output, chip.macs_per_pe));
    output.drain = kernel.macs_per_output > 0 ? 1 : 0;
    cost.shared_out += price(output) * real(kernel.depth);
    cost.repeated += price(kernel.per_tile);
    if (kernel.operands.empty()) continue;
    const Operand& operand = kernel.operands[0];
    const Stencil stencil = stencil_of(operand);
    const double inputs = real(operand.depth) * stencil.copies;
    Instructions input = kernel.per_input;
    input.gather += stencil.gathers;
    input.hop += stencil.hops;
    const bool passes_round = kernel.form == Kernel::Form::dense && operand.groups == 1;
    (passes_round ? cost.repeated : cost.shared_out) += price(input) * inputs;
    const double one_hop =
        inputs * ratio(activation_bytes(kernel.precision), kAccumulatorBytes) * chip.hop_cycles;
    if (passes_round) cost.per_hop += one_hop;
    if (stencil.gathers > 0) (passes_round ? cost.windowed_by_all : cost.windowed) += one_hop;
    cost.window.widen(stencil.halo);
  }
  const auto at_edge = [&](double elements, PieceId piece) {
    return edge_cycles({elements, graph.pieces[piece].element_bytes, 0}, chip);
  };
  for (const Group::Load& load : group_.loads) {
    if (load.operand->broadcast) continue;
    cost.loads +=
        at_edge(real(load.operand->depth) * load.part->share * stencil_of(*load.operand).copies,
                load.part->piece);
  }
  for (const Group::Result& result : group_.results) {
    if (result.stored)
      cost.stores +=
          at_edge(real(graph.kernels[result.producer].depth) * graph.pieces[result.piece].share,
                  result.piece);
  }
  return cost;
}

void TilingRanking::add_work(const Tiling& tiling, TapRoute window, Work& work) const {
  const TileCost& cost =
      window == TapRoute::mesh ? by_mesh_ : (window == TapRoute::taps_by_dma ? by_taps_ : by_rows_);
  const double part =
      tiling.partitions == 1 ? 1 : ratio(ceil_div(group_.depth, tiling.partitions), group_.depth);
  const double pixels = real(tiling.pixels_per_pe());
  work.issuing +=
      real(tiling.tiles) *
      std::max(broadcast_, pixels * (cost.shared_out * part + cost.repeated +
                                     hops_between_patches(tiling, cost.window) *
                                         (cost.windowed * part + cost.windowed_by_all) +
                                     cost.per_hop * real(tiling.ring_hops) * (1 - part)));
  work.moving += real(tiling.tiles) * pixels * part *
                 (cost.loads * tiling.rows_for(halo_) + cost.stores * tiling.edge_rows);
}

bool TilingRanking::could_win(const std::optional<Tiling>& main, int64_t positions) const {
  const Parameters& chip = conditions_.chip;
  const double rest = real(positions) * (1 - (main ? main->share : 0));
  Work work{(by_taps_.shared_out + by_taps_.repeated) * rest / real(chip.pes()),
            (by_mesh_.loads + by_mesh_.stores) * rest / real(chip.cols)};
  if (main) add_work(*main, TapRoute::mesh, work);
  return std::max(work.issuing, work.moving) < to_beat_;
}

void TilingRanking::offer(Packing packing, TapRoute window, const std::optional<Tiling>& main,
                          const Tiling& rest) {
  Work work;
  if (main) add_work(*main, window, work);
  add_work(rest, window, work);
  // Issuing and moving overlap, but seldom wholly.
  const auto [shorter, longer] = std::minmax(work.issuing, work.moving);
  const double at_best = longer + shorter / 10;
  const double likely = longer + shorter / 3;
  if (at_best >= to_beat_) return;
  // The guess errs alike for tilings of one kind, so each kind keeps its own best.
  const bool in_patches = packing == Packing::patches;
  auto& kept = in_patches ? in_patches_ : others_;
  const size_t most_kept = in_patches ? 4 : 8;
  const auto place = std::find_if(kept.begin(), kept.end(),
                                  [&](const auto& other) { return likely <= other.first; });
  if (place == kept.end() ? kept.size() == most_kept : place->first == likely) return;
  const Mapping uncut{packing, main.value_or(rest), main ? std::optional(rest) : std::nullopt,
                      window};
  kept.insert(place, {likely, {uncut, at_best + conditions_.chip.launch_cycles}});
  if (kept.size() > most_kept) kept.pop_back();
}

std::vector<Choice> TilingRanking::best() && {
  append(others_, in_patches_);
  return mapped(others_, [](const auto& entry) { return entry.second; });
}

}  // namespace npusim::gpnpu
