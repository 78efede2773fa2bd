#include "machines/gpnpu/compiler/cover_ranking.hpp"

#include "machines/gpnpu/compiler/region_parts.hpp"

namespace npusim::gpnpu {

CoverRanking::CoverRanking(const Conditions& conditions, const Group& group)
    : conditions_(conditions), group_(group) {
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

double CoverRanking::guess(const Mapping& cover) {
  if (!latest_ || latest_->first != cover.window) latest_ = {cover.window, cost_with(cover.window)};
  const TileCost& cost = latest_->second;
  const double broadcast = group_.weights.real() / conditions_.chip.broadcast_bytes_per_cycle();
  double issuing = 0;
  double moving = 0;
  for (const Tiling* tiling : {&cover.tiling, cover.leftover ? &*cover.leftover : nullptr}) {
    if (tiling == nullptr) continue;
    const double part = ratio(ceil_div(group_.depth, tiling->partitions), group_.depth);
    issuing += real(tiling->tiles) *
               std::max(broadcast, cost.shared_out * part + cost.repeated +
                                       cost.per_hop * real(tiling->ring_hops) * (1 - part));
    moving += real(tiling->tiles) * part *
              (cost.loads * tiling->rows_for(halo_) + cost.stores * tiling->edge_rows);
  }
  // The two overlap, but seldom wholly.
  return std::max(issuing, moving) + std::min(issuing, moving) / 3;
}

void CoverRanking::offer(const Mapping& cover) {
  constexpr size_t most_kept = 3;
  const double cycles = guess(cover);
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
