// A recurrent layer's loop over time. Each PE holds the recurrent weights and the state of a few
// hidden units, and neighbours may split each dot product among them. At every step the last hidden
// state comes over the broadcast, the PEs work out their units, and the new state goes to the OCM.
// Weights that the LRM cannot hold cross the edge again at every step.
//
// In the mapping, a partition runs some samples of one direction. Its rows are the PEs that share
// out the units, and its columns those that split a dot product. `patch_rows` are its samples.
#include "machines/gpnpu/compiler/regions/recurrent_region.hpp"

#include <fmt/format.h>

#include "io/text.hpp"
#include "machines/gpnpu/compiler/cost/estimate.hpp"
#include "machines/gpnpu/compiler/regions/region_parts.hpp"

namespace npusim::gpnpu {
namespace {

constexpr int64_t kInputTerms = 0;
constexpr int64_t kRecurrentWeights = 1;
/// With one buffer for the state, a step cannot start until the last one's state is stored.
constexpr Buffering kStepByStep{2, 1, true};

/// 1, 2, 3, 4, 6, 8, 12, ... and `most`.
std::vector<int64_t> counts_up_to(int64_t most) {
  std::vector<int64_t> counts{most};
  for (int64_t count = 1; count < most; count = next_count(count, most)) counts.push_back(count);
  return counts;
}

bool streams_weights(const Mapping& mapping) { return mapping.chunks_cut_input; }

/// The bytes of recurrent weights that each PE needs.
double weights_of(const Kernel& kernel, int64_t unit_pes, int64_t splits) {
  const RecurrenceShape& shape = kernel.recurrence;
  return real(ceil_div(shape.hidden, unit_pes) * shape.gates) * shape.gate_weights.real() *
         real(ceil_div(shape.hidden, splits)) / real(shape.hidden);
}

/// `chunks` of 0 keeps the weights in the LRM.
Mapping spread(const Conditions& conditions, const RecurrenceShape& shape, int64_t unit_pes,
               int64_t splits, int64_t samples, int64_t chunks) {
  const int64_t sequences = checked_mul(shape.samples, conditions.frames);
  const int64_t lanes = shape.directions * ceil_div(sequences, samples);
  Mapping mapping;
  mapping.passes = ceil_div(lanes, conditions.chip.pes() / (unit_pes * splits));
  mapping.chunks = chunks == 0 ? shape.steps : chunks;
  mapping.chunks_cut_input = chunks > 0;
  mapping.buffering = kStepByStep;
  TileSet set{TileLayout::recurrence,
              AxisCut::whole(shape.directions * sequences, lanes),
              AxisCut::whole(shape.steps, chunks == 0 ? 1 : shape.steps),
              AxisCut::whole(shape.hidden, unit_pes),
              ceil_div(lanes, mapping.passes),
              unit_pes,
              splits};
  set.patch_rows = samples;
  mapping.tiling = averaged(set, {}, conditions.chip);
  return mapping;
}

class RecurrentRegionBuilder {
 public:
  RecurrentRegionBuilder(const Conditions& conditions, const Group& group, const Mapping& mapping,
                         Region& region)
      : conditions_(conditions),
        group_(group),
        kernel_(conditions.graph.kernels[group.first]),
        shape_(kernel_.recurrence),
        mapping_(mapping),
        tiling_(mapping.tiling),
        region_(region),
        units_(ceil_div(shape_.hidden, tiling_.partition_rows)),
        taps_(ceil_div(shape_.hidden, tiling_.partition_cols)),
        cuts_(streams_weights(mapping) ? mapping.chunks : 1),
        each_step_(streams_weights(mapping) ? Cadence::last_chunk : Cadence::every_chunk) {}

  void build() {
    start_region(region_, {mapping_.passes, tiling_.tiles, mapping_.chunks}, mapping_.buffering,
                 kernel_.branch);
    region_.tiles.chunks = streams_weights(mapping_) ? ChunkAxis::inputs : ChunkAxis::time;
    for (const Group::Load& load : group_.loads) add_load(load);
    if (!mapping_.kept_weights.zero()) add_lrm(region_, mapping_.kept_weights.real(), 0, 0);
    add_state();
    add_stages();
  }

 private:
  double rows_for(int64_t pes) const {
    return real(ceil_div(pes * tiling_.partitions, conditions_.chip.cols));
  }
  /// Hidden values that a PE works out at each step, and that all do in the whole run.
  double own_values() const { return real(units_ * tiling_.patch_rows); }
  double all_values() const {
    return real(shape_.steps * shape_.directions) * real(shape_.samples * shape_.hidden) *
           real(conditions_.frames);
  }

  void add_load(const Group::Load& load) {
    const int64_t role = load.operand - kernel_.operands.data();
    const Piece& piece = conditions_.graph.pieces[load.part->piece];
    TileTransfer tile = tile_for(group_, load);
    tile.rows = rows_for(tiling_.partition_rows);
    if (role == kInputTerms) {
      tile.elements = std::ceil(own_values() * real(shape_.gates) / real(cuts_));
      tile.total = all_values() * real(shape_.gates);
    } else if (role == kRecurrentWeights) {
      const double all = weights_of(kernel_, tiling_.partition_rows, tiling_.partition_cols);
      // Weights that stay in the LRM are loaded once, and that load is spread over the steps.
      const double kept = mapping_.kept_weights.real();
      const double bytes = all - kept + kept / real(tiling_.tiles);
      tile.cadence = streams_weights(mapping_) ? Cadence::every_chunk : Cadence::first_chunk;
      tile.elements = std::ceil(bytes / real(piece.element_bytes * cuts_));
      tile.rows = rows_for(tiling_.partition_rows * tiling_.partition_cols);
      const int64_t loadings = mapping_.passes * tiling_.tiles;
      tile.total = load.part->elements / load.part->share *
                   ratio(tiling_.partitions, shape_.directions) * real(loadings) * bytes / all;
      tile.sweeps =
          std::max<int64_t>(loadings / ceil_div(shape_.directions, tiling_.partitions), 1);
    } else {
      tile.cadence = Cadence::first_chunk;
      tile.elements = own_values() / real(tiling_.tiles);
      tile.total = load.part->elements / load.part->share * real(conditions_.frames);
    }
    tile.elements *= load.part->share;
    tile.total *= load.part->share;
    add_tile_transfer(conditions_, tile, false, 0, region_);
  }

  void add_state() {
    TileTransfer tile;
    tile.piece = group_.results[0].piece;
    tile.cadence = each_step_;
    tile.elements = own_values();
    tile.rows = rows_for(tiling_.partition_rows);
    tile.total = all_values();
    tile.stage = 1;
    add_tile_transfer(conditions_, tile, true, 0, region_);
    tile.cadence = Cadence::every_chunk;
    tile.stage = 0;
    add_transfer(conditions_, tile, region_.broadcasts);
    // The cell state, and one unit's sums.
    add_lrm(region_, (own_values() + real(shape_.gates)) * kAccumulatorBytes, 0, 0);
  }

  void add_stages() {
    const double sums = own_values() * real(shape_.gates);
    Stage products{Cadence::every_chunk, kernel_.precision, {}, Bytes(), group_.first};
    products.instructions.mac =
        sums * real(ceil_div(taps_, conditions_.chip.macs_per_pe)) / real(cuts_);
    products.instructions.drain = sums / real(cuts_);
    Stage cells{each_step_, kernel_.precision, {}, Bytes(), group_.first, own_values()};
    const int64_t across = ceil_to_int(std::sqrt(real(tiling_.partition_cols)));
    // One PE needs all gates of a unit, so the sums are not shared out as they fold.
    cells.instructions.add(fold_across(ceil_div(tiling_.partition_cols, across), across, 1), sums);
    cells.instructions.add(kernel_.per_output, own_values());
    cells.channels = kernel_.depth;
    region_.stages = {products, cells};
  }

  const Conditions& conditions_;
  const Group& group_;
  const Kernel& kernel_;
  const RecurrenceShape& shape_;
  const Mapping& mapping_;
  const Tiling& tiling_;
  Region& region_;
  int64_t units_;  ///< In each PE.
  int64_t taps_;   ///< Of each dot product, in each PE.
  int64_t cuts_;   ///< Chunks in one time step.
  Cadence each_step_;
};

/// The mapping's cost with as much load buffering as fits, or nothing if it does not fit the LRM.
std::optional<Choice> priced(const Conditions& conditions, const Group& group, Mapping mapping,
                             Region& region) {
  for (const int64_t load_buffers : {2, 1}) {
    mapping.buffering.loads = load_buffers;
    build_recurrent_region(conditions, group, mapping, region);
    if (fit_to_lrm(region, conditions.chip) == LrmFit::surely)
      return Choice{mapping,
                    RegionEstimator(conditions, region).with(mapping.buffering).cost(conditions)};
  }
  return std::nullopt;
}

}  // namespace

bool build_recurrent_region(const Conditions& conditions, const Group& group,
                            const Mapping& mapping, Region& region) {
  RecurrentRegionBuilder(conditions, group, mapping, region).build();
  return true;
}

std::vector<Choice> recurrent_choices(const Conditions& conditions, const Group& group,
                                      Region& scratch) {
  const Kernel& kernel = conditions.graph.kernels[group.first];
  const RecurrenceShape& shape = kernel.recurrence;
  const Parameters& chip = conditions.chip;
  std::vector<Choice> choices;
  const auto add = [&](int64_t unit_pes, int64_t splits, int64_t samples) {
    const auto offer = [&](int64_t chunks, Bytes kept) {
      Mapping mapping = spread(conditions, shape, unit_pes, splits, samples, chunks);
      mapping.kept_weights = kept;
      const auto choice = priced(conditions, group, mapping, scratch);
      if (choice) choices.push_back(*choice);
      return choice && choice->mapping.buffering.loads == 2;
    };
    if (offer(0, Bytes())) return;
    const int64_t rows = ceil_div(shape.hidden, unit_pes) * shape.gates;
    const int64_t most_chunks = 2 * rows * ceil_div(shape.hidden, splits * chip.macs_per_pe);
    // Weights that stay are not loaded again, but leave less LRM to stream the others through.
    for (const int64_t eighths : {0, 4, 6, 7}) {
      const Bytes kept((chip.lrm - chip.reserved_lrm).count() * eighths / 8);
      if (kept.real() >= weights_of(kernel, unit_pes, splits)) break;
      for (int64_t chunks = 1; chunks < most_chunks && !offer(chunks, kept);) chunks *= 2;
    }
  };
  for (const int64_t units : counts_up_to(shape.hidden)) {
    const int64_t unit_pes = ceil_div(shape.hidden, units);
    for (int64_t splits = 1; splits <= std::min(chip.pes() / unit_pes, shape.hidden); splits *= 2) {
      for (const int64_t samples : counts_up_to(checked_mul(shape.samples, conditions.frames)))
        add(unit_pes, splits, samples);
    }
  }
  return choices;
}

Mapping leanest_recurrent_mapping(const Conditions& conditions, const Group& group) {
  const RecurrenceShape& shape = conditions.graph.kernels[group.first].recurrence;
  Mapping mapping = spread(conditions, shape, std::min(shape.hidden, conditions.chip.pes()), 1, 1,
                           shape.hidden * shape.gates);
  mapping.buffering.loads = 1;
  return mapping;
}

std::string describe_recurrence(const Kernel& kernel, const Mapping& mapping) {
  const Tiling& tiling = mapping.tiling;
  const double kept = mapping.kept_weights.real() /
                      weights_of(kernel, tiling.partition_rows, tiling.partition_cols);
  const std::string kept_part =
      kept > 0 ? fmt::format("{:.0f}% in LRM and the rest ", std::floor(100 * kept)) : "";
  return fmt::format(
      "{} on {}{}, weights {}, {}{}", counted(kernel.recurrence.hidden, "unit"),
      counted(ceil_to_int(tiling.occupied), "PE"),
      tiling.partitions > 1 ? " in " + counted(tiling.partitions, "partition") : "",
      streams_weights(mapping) ? kept_part + "loaded at every step" : "in LRM",
      counted(kernel.recurrence.steps, "step"),
      mapping.passes > 1 ? fmt::format(", {} passes", with_commas(mapping.passes)) : "");
}

}  // namespace npusim::gpnpu
