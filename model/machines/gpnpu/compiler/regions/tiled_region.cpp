// From a group and a mapping to loops, transfers and instructions.
#include "machines/gpnpu/compiler/regions/tiled_region.hpp"

#include "machines/gpnpu/compiler/memory/ddr_runs.hpp"
#include "machines/gpnpu/compiler/regions/region_parts.hpp"

namespace npusim::gpnpu {
namespace {

using Form = Kernel::Form;

/// What one step needs of an operand.
struct Demand {
  Cadence cadence = Cadence::every_chunk;
  double held = 0;  ///< Elements that each PE holds.
  double seen = 0;  ///< Elements that it works on, including those of other partitions.
  int64_t sweeps = 1;
  double copies = 1;  ///< Copies that the DMA makes of each element.
};

/// Builds the region of one kind of tile.
class TiledRegionBuilder {
 public:
  TiledRegionBuilder(const Conditions& conditions, const Group& group, const Mapping& mapping,
                     const Tiling& tiling, Region& region)
      : conditions_(conditions),
        chip_(conditions.chip),
        group_(group),
        mapping_(mapping),
        tiling_(tiling),
        region_(region),
        lead_(conditions.graph.kernels[group.first]),
        input_cuts_(mapping.chunks_cut_input ? mapping.chunks : 1),
        output_cuts_(mapping.passes * (mapping.chunks_cut_input ? 1 : mapping.chunks)),
        output_cadence_(input_cuts_ > 1 ? Cadence::last_chunk : Cadence::every_chunk) {}

  void build() {
    start_region(region_, {mapping_.passes, tiling_.tiles, mapping_.chunks}, mapping_.buffering,
                 lead_.branch);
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
  }

 private:
  const Kernel& kernel(int64_t index) const { return conditions_.graph.kernels[index]; }
  int64_t slot(int64_t index) const { return index - group_.first; }
  bool is_main(const Operand& operand) const { return &operand == lead_.operands.data(); }
  Stencil stencil_of(const Operand& operand) const {
    return operand.stencil.through(is_main(operand) ? mapping_.window : TapRoute::mesh);
  }
  /// A kernel that accumulates over chunks has two stages.
  int64_t last_stage_of(int64_t index) const { return slot(index) + (input_cuts_ > 1 ? 1 : 0); }
  int64_t first_stage_of(int64_t index) const {
    return index == group_.first ? 0 : last_stage_of(index);
  }

  Halo halo_of(const Group::Load& load) const {
    const bool by_dma = is_main(*load.operand) && stencil_of(*load.operand).copies > 1;
    if (!by_dma) return load.halo;
    Halo halo = group_.margin + stencil_of(*load.operand).halo;
    halo.widen(load.side_halo);
    return halo;
  }

  /// In how many steps the border hands a halo in.
  int64_t border_steps(Halo halo) const {
    if (mapping_.window != TapRoute::border_in_steps) return 1;
    const int64_t beyond = std::max(halo.rows - group_.margin.rows, halo.cols - group_.margin.cols);
    return std::max<int64_t>(ceil_div(std::max<int64_t>(beyond, 0), 2 * chip_.border), 1);
  }

  /// Of a kernel's outputs, those that each PE computes in one step.
  double outputs_of(const Kernel& kernel) const {
    return real(ceil_div(kernel.depth, tiling_.partitions * output_cuts_) *
                tiling_.pixels_per_pe());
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
    demand.copies = stencil_of(operand).copies;
    demand.sweeps = ceil_div(cuts, operand.groups);
    const double per_group =
        ratio(operand.depth, operand.groups) * demand.copies / real(input_cuts);
    demand.held = std::ceil(
        per_group * real(ceil_div(operand.groups, cuts)) / real(tiling_.partitions) - 1e-9);
    demand.seen = std::max(
        demand.held,
        std::ceil(per_group * real(ceil_div(operand.groups, cuts * tiling_.partitions)) - 1e-9));
    demand.held *= real(tiling_.pixels_per_pe());
    demand.seen *= real(tiling_.pixels_per_pe());
    return demand;
  }

  /// Of one frame, before any is copied. Where each tap arrives as a channel, the pixels around an
  /// unpadded window's outputs are among those copies.
  double elements_of(const Group::Load& load) const {
    const Operand& operand = *load.operand;
    if (operand.touched == 0 || mapping_.window != TapRoute::taps_by_dma || !is_main(operand))
      return load.part->elements;
    return std::min(load.part->elements,
                    load.part->share * real(operand.depth) * real(lead_.grid.positions()));
  }

  void add_load(const Group::Load& load) {
    const Demand demand = demand_of(*load.operand);
    const Halo halo = halo_of(load);
    TileTransfer tile = tile_for(group_, load);
    tile.cadence = demand.cadence;
    tile.elements = demand.held * load.part->share;
    tile.rows = tiling_.rows_for(halo) * conditions_.band.relative_size(halo, group_);
    if (const int64_t steps = border_steps(halo); steps > 1) {
      // The columns that the border does not hold at first cross the edge in rows of their own.
      const int64_t late_cols =
          std::max<int64_t>(halo.cols - group_.margin.cols - 2 * chip_.border, 0);
      tile.rows += std::ceil(tile.rows * ratio(late_cols, chip_.cols));
      tile.lrm_copies = real(steps);
    }
    tile.total = elements_of(load) * real(conditions_.frames) * tiling_.share * demand.copies *
                 real(demand.sweeps) * tiling_.reads_for(halo);
    tile.is_thinned = load.operand->touched > 0 && load.operand->stencil.halo.is_none();
    tile.stage = first_stage_of(load.first_reader);
    tile.sweeps = demand.sweeps;
    tile.addresses = tiling_.blocks + load.operand->addresses / real(load.operand->depth) *
                                          tile.total /
                                          real(region_.loops.occurrences(tile.cadence));
    tile.last_use = slot(load.last_reader);
    add_tile_transfer(conditions_, tile, false, slot(group_.last), region_);
    add_strides(region_.loads.back(), load.operand->depth, halo,
                load.operand->addresses / real(load.operand->depth) * tile.total);
  }

  void add_strides(Transfer& transfer, int64_t depth, Halo halo, double addresses) const {
    if (!conditions_.in_ddr[transfer.piece]) return;
    const bool is_list = lead_.grid.is_list() || mapping_.packing == Packing::flat;
    transfer.strides = strides_of(
        conditions_.graph.pieces[transfer.piece],
        {lead_.grid, tiling_, is_list, depth, halo, ceil_div(mapping_.passes, transfer.sweeps),
         region_.loops.per_tile(transfer.cadence), addresses},
        transfer.bytes);
  }

  void add_store(const Group::Result& result) {
    TileTransfer tile;
    tile.piece = result.piece;
    tile.cadence = output_cadence_;
    tile.elements = held_of(result);
    tile.total = real(conditions_.graph.pieces[result.piece].elements_at_once()) *
                 real(conditions_.frames) * tiling_.share;
    tile.rows = tiling_.edge_rows * conditions_.band.relative_size({}, group_);
    tile.addresses = tiling_.blocks;
    tile.stage = last_stage_of(result.producer);
    if (kernel(result.producer).form == Form::position_reduction) {
      // The folded values lie side by side, not one on each PE.
      const double values =
          std::max(tile.total / real(region_.loops.occurrences(tile.cadence)), tile.elements);
      tile.rows = std::ceil(values / real(chip_.cols)) / tile.elements;
    }
    tile.first_use = slot(result.producer);
    add_tile_transfer(conditions_, tile, true, slot(group_.last), region_);
    if (kernel(result.producer).form != Form::position_reduction)
      add_strides(region_.stores.back(), kernel(result.producer).depth, {}, 0);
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
          (is_float(precision) ? block.simple : block.requantize) +=
              demand_of(*load.operand).held * load.part->share;
        continue;
      }
      TileTransfer tile = tile_for(group_, load);
      tile.total = load.part->elements *
                   std::max(real(tiling_.tiles) * tiling_.images / real(lead_.grid.images),
                            real(conditions_.frames) * tiling_.share);
      tile.stage = first_stage_of(index);
      tile.sweeps = std::max<int64_t>(tiling_.tiles / conditions_.frames, 1);
      if (piece.is_weights) {
        tile.sweeps = tiling_.tiles;
        tile.total = load.part->elements * real(tiling_.tiles);
      }
      add_transfer(conditions_, tile, region_.broadcasts).cadence =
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
      block.add(fold_partitions(sharers, tiling_, outputs_of(kernel)), 2);
      if (sharers > 1) {
        // Each partition's winners pass by all the others, which count how many beat their own.
        block.hop += real(kernel.ranked);
        block.simple += real(kernel.ranked) * chip_.decode_rank;
      }
      demand.seen = demand.held;
    }
    block.add(kernel.per_input, demand.seen);
    const double passing = demand.seen - demand.held;
    block.hop += passing * bytes / kAccumulatorBytes * real(tiling_.ring_hops);
    const Stencil stencil = stencil_of(operand);
    const bool windowed = stencil.gathers > 0;
    block.gather += demand.seen * stencil.gathers;
    block.hop +=
        demand.seen *
        (stencil.hops +
         (windowed ? hops_between_patches(tiling_, stencil.halo) * bytes / kAccumulatorBytes : 0));
    // Each further step moves the next ring of the halo up in the border, on all four sides.
    if (windowed && &kernel == &lead_)
      block.hop += demand.seen * 4 * real(border_steps(group_.margin + stencil.halo) - 1);
    if (kernel.macs_per_output == 0) return 0;
    // Either a whole window stays while the filters pass, or the sums stay while the windows pass.
    const double sums =
        outputs_of(kernel) * kAccumulatorBytes +
        real(std::min(chip_.macs_per_pe,
                      ceil_div(kernel.macs_per_output, is_main(operand) ? input_cuts_ : 1))) *
            bytes;
    if (passing > 0 || (is_main(operand) && input_cuts_ > 1))
      return sums + (passing > 0 ? demand.held * bytes : 0);
    return windowed ? std::min(real(kernel.macs_per_output) * bytes, sums) : 0;
  }

  /// The region's next stage. It is filled in place, since the search builds many thousands.
  Stage& open_stage(int64_t index, Cadence cadence) {
    Stage& stage = region_.stages.emplace_back();
    stage.cadence = cadence;
    stage.precision = kernel(index).precision;
    stage.kernel = index;
    return stage;
  }

  void add_kernel(int64_t index) {
    const Kernel& current = kernel(index);
    const bool accumulates = index == group_.first && input_cuts_ > 1;
    const double outputs = outputs_of(current);
    Stage& stage =
        open_stage(index, index == group_.first ? Cadence::every_chunk : output_cadence_);
    stage.weights = current.weights;
    Instructions& block = stage.instructions;
    add_operand_work(index, block);
    if (!current.operands.empty())
      add_lrm(region_, add_input_work(current, block), slot(index), slot(index));
    if (!current.scratch.zero()) add_lrm(region_, current.scratch.real(), slot(index), slot(index));
    if (current.macs_per_output > 0) {
      const int64_t taps = ceil_div(current.macs_per_output, accumulates ? input_cuts_ : 1);
      const double scales = ratio(current.scales_per_output, accumulates ? input_cuts_ : 1);
      const double groups = std::max(scales, 1.0);
      block.mac +=
          outputs * groups * real(ceil_div(saturate(real(taps) / groups), chip_.macs_per_pe));
      block.drain += outputs * groups;
      // A group's sum is multiplied by its scale, and added to those before.
      if (scales > 0) block.simple += outputs * groups * 2;
    }
    if (accumulates) block.simple += outputs;
    add_output_work(current, outputs, accumulates ? open_stage(index, Cadence::last_chunk) : stage);
  }

  void add_output_work(const Kernel& current, double outputs, Stage& stage) const {
    Instructions& block = stage.instructions;
    if (current.form == Form::position_reduction) {
      const int64_t cols = std::min(current.folded_positions, tiling_.partition_cols);
      block.add(
          fold_across(std::min(ceil_div(current.folded_positions, cols), tiling_.partition_rows),
                      cols, outputs));
    }
    block.add(current.per_output, outputs);
    block.add(current.per_tile, real(tiling_.pixels_per_pe()));
    block.hop += std::exchange(block.crossing, 0) *
                 real(tiling_.partition_rows + tiling_.partition_cols) / 2;
    stage.outputs = outputs;
    stage.channels = current.depth;
  }

  const Conditions& conditions_;
  const Parameters& chip_;
  const Group& group_;
  const Mapping& mapping_;
  const Tiling& tiling_;
  Region& region_;
  const Kernel& lead_;
  int64_t input_cuts_;
  int64_t output_cuts_;
  Cadence output_cadence_;
};

/// Appends the tiles of `leftover`, a region of the same group and cuts. The two share buffers.
void append_leftover(Region& region, const Region& leftover) {
  region.loops.leftover_tiles = leftover.loops.tiles;
  region.loops.tiles += leftover.loops.tiles;
  region.leftover_stages = leftover.stages;
  for (const auto list : {&Region::loads, &Region::broadcasts, &Region::stores}) {
    for (size_t i = 0; i < (region.*list).size(); ++i) {
      Transfer& transfer = (region.*list)[i];
      const Transfer& rest = (leftover.*list)[i];
      transfer.bytes += rest.bytes;
      transfer.leftover_edge = rest.edge;
      transfer.copy_bytes = std::max(transfer.copy_bytes, rest.copy_bytes);
    }
  }
  const int64_t last_slot = region.stages.back().kernel - region.stages[0].kernel;
  for (size_t i = 0; i < region.lrm.size(); ++i) {
    LrmBuffer& buffer = region.lrm[i];
    buffer.span.size = std::max(buffer.span.size, leftover.lrm[i].span.size);
    // There is now a loop, in which the DMA's buffers are live throughout.
    if (i < region.loads.size() + region.stores.size()) buffer = {buffer.span, 0, last_slot};
  }
  change_buffering(region, region.buffering);
}

}  // namespace

bool build_tiled_region(const Conditions& conditions, const Group& group, const Mapping& mapping,
                        Region& region) {
  region.tiles.chunks = mapping.chunks_cut_input ? ChunkAxis::inputs : ChunkAxis::outputs;
  TiledRegionBuilder(conditions, group, mapping, mapping.tiling, region).build();
  if (mapping.leftover) {
    thread_local Region leftover;  // Kept only so that the search need not allocate it each time.
    TiledRegionBuilder(conditions, group, mapping, *mapping.leftover, leftover).build();
    append_leftover(region, leftover);
  }
  region.weights = group.weights;
  region.saved_weights = group.saved_weights;
  const Bytes largest_pass = group.weights / mapping.passes + Bytes(count_of(region.stages));
  if (region.loops.tiles > 1 && largest_pass > conditions.weight_room)
    region.weight_source = WeightSource::fetched_per_tile;
  return true;
}

}  // namespace npusim::gpnpu
