#include "machines/gpnpu/compiler/cover_ranking.hpp"

#include "machines/gpnpu/compiler/region_parts.hpp"

namespace npusim::gpnpu {

CoverRanking::CoverRanking(const Conditions& conditions, const Group& group, double to_beat)
    : conditions_(conditions),
      group_(group),
      to_beat_(to_beat - conditions.chip.launch_cycles),
      broadcast_(group.weights.real() / conditions.chip.broadcast_bytes_per_cycle()),
      by_mesh_(cost_with(TapRoute::mesh)),
      by_taps_(cost_with(TapRoute::taps_by_dma)) {
  for (const Group::Load& load : group.loads) halo_.cover(load.halo);
}

CoverRanking::TileCost CoverRanking::cost_with(TapRoute window) const {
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
    if (passes_round)
      cost.per_hop +=
          inputs * ratio(activation_bytes(kernel.precision), kAccumulatorBytes) * chip.hop_cycles;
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

void CoverRanking::add_work(const Tiling& tiling, const TileCost& cost, Work& work) const {
  const double part =
      tiling.partitions == 1 ? 1 : ratio(ceil_div(group_.depth, tiling.partitions), group_.depth);
  work.issuing += real(tiling.tiles) *
                  std::max(broadcast_, cost.shared_out * part + cost.repeated +
                                           cost.per_hop * real(tiling.ring_hops) * (1 - part));
  work.moving += real(tiling.tiles) * part *
                 (cost.loads * tiling.rows_for(halo_) + cost.stores * tiling.edge_rows);
}

bool CoverRanking::could_win(const std::optional<Tiling>& main, int64_t positions) const {
  const Parameters& chip = conditions_.chip;
  const double rest = real(positions) * (1 - (main ? main->share : 0));
  Work work{(by_taps_.shared_out + by_taps_.repeated) * rest / real(chip.pes()),
            (by_mesh_.loads + by_mesh_.stores) * rest / real(chip.cols)};
  if (main) add_work(*main, by_mesh_, work);
  return std::max(work.issuing, work.moving) < to_beat_;
}

void CoverRanking::offer(const Mapping& cover) {
  constexpr size_t most_kept = 3;
  const TileCost cost =
      cover.window == TapRoute::mesh
          ? by_mesh_
          : (cover.window == TapRoute::taps_by_dma ? by_taps_ : cost_with(cover.window));
  Work work;
  add_work(cover.tiling, cost, work);
  if (cover.leftover) add_work(*cover.leftover, cost, work);
  const auto [shorter, longer] = std::minmax(work.issuing, work.moving);
  if (longer >= to_beat_) return;
  // The two overlap, but seldom wholly.
  const double cycles = longer + shorter / 3;
  const auto place = std::find_if(kept_.begin(), kept_.end(),
                                  [&](const auto& other) { return cycles <= other.first; });
  if (place == kept_.end() ? kept_.size() == most_kept : place->first == cycles) return;
  kept_.insert(place, {cycles, cover});
  if (kept_.size() > most_kept) kept_.pop_back();
}

std::vector<Mapping> CoverRanking::best() && {
  return mapped(kept_, [](const auto& entry) { return entry.second; });
}

}  // namespace npusim::gpnpu
