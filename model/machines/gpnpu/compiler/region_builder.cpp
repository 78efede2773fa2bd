// From a group and a mapping to loops, transfers and instructions.
#include "machines/gpnpu/compiler/attention_region.hpp"
#include "machines/gpnpu/compiler/region_parts.hpp"
#include "machines/gpnpu/compiler/tiling.hpp"

namespace npusim::gpnpu {
namespace {

using Form = Kernel::Form;

/// What one step needs of an operand.
struct Demand {
  Cadence cadence = Cadence::every_chunk;
  double held = 0;  ///< Elements that each PE holds.
  double seen = 0;  ///< Elements that it works on, including those of other partitions.
  int64_t sweeps = 1;
  double copies = 1;  ///< Of each element that the DMA makes.
};

class RegionBuilder {
 public:
  RegionBuilder(const Conditions& conditions, const Group& group, const Mapping& mapping,
                Region& region)
      : conditions_(conditions),
        chip_(conditions.chip),
        group_(group),
        mapping_(mapping),
        region_(region),
        lead_(conditions.graph.kernels[group.first]),
        input_cuts_(mapping.chunks_cut_input ? mapping.chunks : 1),
        output_cuts_(mapping.passes * (mapping.chunks_cut_input ? 1 : mapping.chunks)),
        output_cadence_(input_cuts_ > 1 ? Cadence::last_chunk : Cadence::every_chunk) {}

  bool build() {
    const auto tiling = tile(lead_.grid, conditions_.frames, mapping_.partitions, margin(), chip_);
    if (!tiling) return false;
    tiling_ = *tiling;
    start_region(region_, {mapping_.passes, tiling_.tiles, mapping_.chunks}, mapping_);
    for (const Group::Load& load : group_.loads) {
      if (!load.operand->broadcast) add_load(load);
    }
    for (const Group::Result& result : group_.results) {
      if (result.stored) add_store(result);
    }
    for (const Group::Result& result : group_.results) {
      if (result.stored) continue;
      const Piece& piece = conditions_.graph.pieces[result.piece];
      add_lrm(region_, held_of(result) * real(piece.element_bytes), slot(result.producer),
              slot(result.last_reader));
    }
    for (int64_t index = group_.first; index <= group_.last; ++index) add_kernel(index);
    region_.weights = group_.weights;
    if (tiling_.tiles > 1 && largest_pass_weights() > conditions_.weight_room) {
      region_.weight_source = WeightSource::fetched_per_tile;
    }
    return true;
  }

 private:
  const Kernel& kernel(int64_t index) const { return conditions_.graph.kernels[index]; }
  int64_t slot(int64_t index) const { return index - group_.first; }
  bool is_main(const Operand& operand) const { return &operand == lead_.operands.data(); }
  bool by_dma(const Operand& operand) const { return mapping_.window_by_dma && is_main(operand); }

  Bytes largest_pass_weights() const {
    return group_.weights / mapping_.passes + Bytes(count_of(region_.stages));
  }

  Halo halo_of(const Group::Load& load) const {
    return by_dma(*load.operand) ? group_.margin : load.halo;
  }

  /// Tiles overlap by what is computed twice, and by as much of a loaded halo as the border cannot
  /// hold.
  Halo margin() const {
    Halo margin = group_.margin;
    for (const Group::Load& load : group_.loads)
      margin.cover(halo_of(load) + Halo{-2 * chip_.border, -2 * chip_.border});
    return margin;
  }

  /// Of a kernel's outputs, those that each PE computes in one step.
  double outputs_of(const Kernel& kernel) const {
    return real(ceil_div(kernel.depth, mapping_.partitions * output_cuts_));
  }

  double held_of(const Group::Result& result) const {
    return std::ceil(
        outputs_of(kernel(result.producer)) * conditions_.graph.pieces[result.piece].share - 1e-9);
  }

  Demand demand_of(const Operand& operand) const {
    Demand demand;
    const bool stays = !mapping_.chunks_cut_input && operand.groups == 1;
    const int64_t cuts = stays ? mapping_.passes : output_cuts_;
    const int64_t input_cuts = is_main(operand) ? input_cuts_ : 1;
    demand.cadence =
        stays ? Cadence::first_chunk : (is_main(operand) ? Cadence::every_chunk : output_cadence_);
    demand.copies = by_dma(operand) ? operand.stencil.taps : 1;
    demand.sweeps = ceil_div(cuts, operand.groups);
    const double per_group =
        ratio(operand.depth, operand.groups) * demand.copies / real(input_cuts);
    demand.held = std::ceil(
        per_group * real(ceil_div(operand.groups, cuts)) / real(mapping_.partitions) - 1e-9);
    demand.seen = std::max(
        demand.held,
        std::ceil(per_group * real(ceil_div(operand.groups, cuts * mapping_.partitions)) - 1e-9));
    return demand;
  }

  void add_load(const Group::Load& load) {
    const Demand demand = demand_of(*load.operand);
    const Halo halo = halo_of(load);
    TileTransfer tile;
    tile.piece = load.part->piece;
    tile.cadence = demand.cadence;
    tile.elements = demand.held * load.part->share;
    tile.rows =
        tiling_.rows + real(tiling_.tiles_down > 1 ? std::min(halo.rows, 2 * chip_.border) : 0);
    tile.total = load.part->elements * real(conditions_.frames) * demand.copies *
                 real(demand.sweeps) *
                 overlap_factor(lead_.grid, conditions_.frames, tiling_, halo);
    tile.sweeps = demand.sweeps;
    tile.addresses = load.operand->addresses / real(load.operand->depth) * tile.total /
                     real(region_.loops.occurrences(tile.cadence));
    tile.last_use = slot(load.last_reader);
    add_tile_transfer(conditions_, tile, false, slot(group_.last), region_);
  }

  void add_store(const Group::Result& result) {
    TileTransfer tile;
    tile.piece = result.piece;
    tile.cadence = output_cadence_;
    tile.elements = held_of(result);
    tile.total = real(conditions_.graph.pieces[result.piece].elements) * real(conditions_.frames);
    tile.rows = tiling_.rows;
    if (kernel(result.producer).form == Form::position_reduction) {
      // The folded values lie side by side, not one on each PE.
      const double values =
          std::max(tile.total / real(region_.loops.occurrences(tile.cadence)), tile.elements);
      tile.rows = std::ceil(values / real(chip_.cols)) / tile.elements;
    }
    tile.first_use = slot(result.producer);
    add_tile_transfer(conditions_, tile, true, slot(group_.last), region_);
  }

  /// Float32 inputs are converted, and broadcast operands join their kernel's weights.
  void add_operand_work(int64_t index, Instructions& block) {
    for (const Group::Load& load : group_.loads) {
      if (load.first_reader != index) continue;
      const Piece& piece = conditions_.graph.pieces[load.part->piece];
      const Precision precision = kernel(index).precision;
      if (!load.operand->broadcast) {
        const bool converts =
            piece.float_input && piece.element_bytes != activation_bytes(precision);
        if (converts)
          (precision == Precision::fp16 ? block.simple : block.requantize) +=
              demand_of(*load.operand).held * load.part->share;
        continue;
      }
      TileTransfer tile;
      tile.piece = load.part->piece;
      tile.total = load.part->elements *
                   std::max(real(tiling_.tiles) * tiling_.images / real(lead_.grid.images),
                            real(conditions_.frames));
      tile.sweeps = std::max<int64_t>(tiling_.tiles / conditions_.frames, 1);
      region_.broadcasts.push_back(transfer_of(conditions_, tile));
      region_.broadcasts.back().stage = count_of(region_.stages);
      region_.broadcasts.back().cadence =
          index == group_.first ? Cadence::every_chunk : output_cadence_;
    }
  }

  /// Brings the first operand to each PE: from its neighbours for a window, and round a ring of the
  /// partitions where they hold parts of it. Gives the LRM that this takes.
  double add_input_work(const Kernel& kernel, Instructions& block) const {
    const Operand& operand = kernel.operands[0];
    Demand demand = demand_of(operand);
    const double bytes = real(activation_bytes(kernel.precision));
    if (kernel.form == Form::depth_reduction) {
      const int64_t sharers = ceil_to_int(demand.seen / demand.held);
      const int64_t across =
          std::min(sharers, std::max<int64_t>(chip_.cols / tiling_.partition_cols, 1));
      Instructions fold = fold_across(ceil_div(sharers, across), across, outputs_of(kernel));
      fold.hop *= real(tiling_.partition_cols);
      block.add(fold, 2);
      demand.seen = demand.held;
    }
    block.add(kernel.per_input, demand.seen);
    const double passing = demand.seen - demand.held;
    block.hop += passing * bytes / kAccumulatorBytes *
                 real(std::min(tiling_.partition_rows, tiling_.partition_cols));
    const bool windowed = operand.stencil.gathers > 0 && !by_dma(operand);
    if (windowed) {
      block.gather += demand.seen * operand.stencil.gathers;
      block.hop += demand.seen * operand.stencil.hops;
    }
    if (kernel.macs_per_output == 0) return 0;
    // Either a whole window stays while the filters pass, or the sums stay while the windows pass.
    const double sums = outputs_of(kernel) * kAccumulatorBytes + real(chip_.macs_per_pe) * bytes;
    if (passing > 0 || (is_main(operand) && input_cuts_ > 1))
      return sums + (passing > 0 ? demand.held * bytes : 0);
    return windowed ? std::min(real(kernel.macs_per_output) * bytes, sums) : 0;
  }

  void add_kernel(int64_t index) {
    const Kernel& current = kernel(index);
    const bool accumulates = index == group_.first && input_cuts_ > 1;
    const double outputs = outputs_of(current);
    Stage stage{index == group_.first ? Cadence::every_chunk : output_cadence_,
                current.precision,
                {},
                current.weights};
    Instructions& block = stage.instructions;
    add_operand_work(index, block);
    if (!current.operands.empty())
      add_lrm(region_, add_input_work(current, block), slot(index), slot(index));
    if (current.macs_per_output > 0) {
      const int64_t taps = ceil_div(current.macs_per_output, accumulates ? input_cuts_ : 1);
      block.mac += outputs * real(ceil_div(taps, chip_.macs_per_pe));
      block.drain += outputs;
    }
    if (accumulates) {
      block.simple += outputs;
      region_.stages.push_back(stage);
      stage = {Cadence::last_chunk, current.precision, {}, Bytes()};
    }
    if (current.form == Form::position_reduction) {
      const int64_t cols = std::min(current.folded_positions, tiling_.partition_cols);
      block.add(
          fold_across(std::min(ceil_div(current.folded_positions, cols), tiling_.partition_rows),
                      cols, outputs));
    }
    block.add(current.per_output, outputs);
    block.add(current.per_tile);
    region_.stages.push_back(stage);
  }

  const Conditions& conditions_;
  const Parameters& chip_;
  const Group& group_;
  const Mapping& mapping_;
  Region& region_;
  const Kernel& lead_;
  int64_t input_cuts_;
  int64_t output_cuts_;
  Cadence output_cadence_;
  Tiling tiling_;
};

}  // namespace

bool build_region(const Conditions& conditions, const Group& group, const Mapping& mapping,
                  Region& region) {
  if (conditions.graph.kernels[group.first].form == Form::attention) {
    return build_attention_region(conditions, group, mapping, region);
  }
  return RegionBuilder(conditions, group, mapping, region).build();
}

}  // namespace npusim::gpnpu
