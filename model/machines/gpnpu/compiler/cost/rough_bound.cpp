#include "machines/gpnpu/compiler/cost/rough_bound.hpp"

namespace npusim::gpnpu {
namespace {

/// Of the instructions for one tile, those that each output and each input needs.
double issuing_of(const Kernel& kernel, int64_t partitions, bool gathers, const Parameters& chip) {
  Instructions each = kernel.per_output;
  if (kernel.macs_per_output > 0 && kernel.scales_per_output <= 1) {
    each.mac += real(ceil_div(kernel.macs_per_output, chip.macs_per_pe));
    each.drain += 1;
  } else if (kernel.macs_per_output > 0) {
    each.mac += ratio(kernel.macs_per_output - kernel.scales_per_output, chip.macs_per_pe);
  }
  double cycles =
      issue_cycles(each, kernel.precision, chip).total() * real(ceil_div(kernel.depth, partitions));
  if (gathers && !kernel.operands.empty()) {
    const Operand& operand = kernel.operands[0];
    cycles += ratio(operand.depth, partitions) * (operand.stencil.gathers * chip.gather_cycles +
                                                  operand.stencil.hops * chip.hop_cycles);
  }
  return cycles + chip.loop_cycles;
}

/// Of the tiles that cross the edge, those that are stored or loaded whole.
double moving_of(const Conditions& conditions, const Group& group, const Mapping& spatial) {
  const Parameters& chip = conditions.chip;
  double cycles = 0;
  const auto add = [&](const Piece& piece, double elements) {
    cycles += edge_cycles(
        {elements * real(conditions.frames) / real(chip.cols), piece.element_bytes, 0}, chip);
  };
  for (const Group::Load& load : group.loads) {
    if (!load.operand->broadcast && load.operand->touched == 0)
      add(conditions.graph.pieces[load.part->piece], load.part->elements);
  }
  for (const Group::Result& result : group.results) {
    const Piece& piece = conditions.graph.pieces[result.piece];
    if (result.stored) add(piece, real(piece.elements_at_once()));
  }
  return cycles * spatial.tiling.share;
}

}  // namespace

Estimate rough_bound(const Conditions& conditions, const Group& group, const Mapping& spatial) {
  const bool gathers = spatial.window != TapRoute::taps_by_dma;
  double of_a_tile = 0;
  for (int64_t index = group.first; index <= group.last; ++index)
    of_a_tile += issuing_of(conditions.graph.kernels[index], spatial.tiling.partitions,
                            gathers || index > group.first, conditions.chip);
  // The exact bound sums in another order.
  constexpr double rounding = 1 - 1e-9;
  const double work =
      std::max(of_a_tile * real(spatial.tiling.tiles), moving_of(conditions, group, spatial));
  return {conditions.chip.launch_cycles + work * rounding};
}

double least_cycles_to_load_taps(const Conditions& conditions, const Kernel& lead) {
  const Parameters& chip = conditions.chip;
  const Operand& operand = lead.operands[0];
  const double elements = real(operand.depth) * operand.stencil.taps * real(lead.grid.positions()) *
                          real(conditions.frames);
  return chip.launch_cycles + edge_cycles({elements / real(chip.cols), 1, 0}, chip);
}

}  // namespace npusim::gpnpu
