// Each PE keeps one column of a head in its LRM, while blocks of items pass by. What all columns of
// a head need of an item comes over the broadcast.
//
//                 A column               An item    The broadcast brings
//   scan          of the head's state    a token    its key, its queries, its decay and its rate
//   sampling      a channel of the map   a query    the address and the weights of each point
//
// A partition has the columns of one head, and passes go through the heads. Several partitions may
// share a head: they cut its columns and add up their results, or in a sampling share its queries.
#include "machines/gpnpu/compiler/regions/stationary_region.hpp"

#include <fmt/format.h>

#include "io/text.hpp"
#include "machines/gpnpu/compiler/cost/estimate.hpp"
#include "machines/gpnpu/compiler/regions/region_parts.hpp"

namespace npusim::gpnpu {
namespace {

/// What follows from a mapping for each PE.
struct Spread {
  int64_t heads = 1;   ///< At once.
  int64_t parts = 1;   ///< Of a column.
  int64_t copies = 1;  ///< Of each part, which share out the items.
  int64_t held = 1;    ///< Elements of its part.
  int64_t block = 1;   ///< Items in a chunk.
};

const Kernel& lead_of(const Conditions& conditions, const Group& group) {
  return conditions.graph.kernels[group.first];
}

int64_t all_heads_of(const Conditions& conditions, const Group& group) {
  return checked_mul(lead_of(conditions, group).stationary.heads, conditions.frames);
}

int64_t least_parts_of(const Conditions& conditions, const Group& group) {
  const StationaryShape& shape = lead_of(conditions, group).stationary;
  if (shape.is_a_scan()) return 1;
  int64_t widest = 1;
  for (const Group::Load& load : group.loads) {
    if (load.operand->stays)
      widest = std::max(widest, conditions.graph.pieces[load.part->piece].element_bytes);
  }
  return parts_of_a_map(Bytes(shape.column * widest), conditions.chip);
}

Spread spread_of(const Conditions& conditions, const Group& group, const Mapping& mapping) {
  const StationaryShape& shape = lead_of(conditions, group).stationary;
  Spread spread{ceil_div(all_heads_of(conditions, group), mapping.passes)};
  const int64_t sharers = std::max<int64_t>(mapping.tiling.partitions / spread.heads, 1);
  spread.parts = shape.is_a_scan() ? sharers : std::min(least_parts_of(conditions, group), sharers);
  spread.copies = sharers / spread.parts;
  spread.held = ceil_div(shape.column, spread.parts);
  spread.block = ceil_div(shape.items, mapping.chunks * spread.copies);
  return spread;
}

/// A block of tokens reads the state as it was before the block, and then updates it once, so the
/// update is a dot product over the tokens. What the block's own tokens add to a read follows from
/// the products of their keys and queries, which the head's PEs share out and pass round.
Instructions scanning_work(const Kernel& kernel, const Spread& spread, const Tiling& tiling,
                           const Parameters& chip) {
  const StationaryShape& shape = kernel.stationary;
  const double tokens = real(spread.block);
  const double held = real(spread.held);
  const double reads = tokens * real(shape.reads);
  Instructions block;
  const auto add_dot_products = [&](double count, int64_t length) {
    block.mac += count * real(ceil_div(length, chip.macs_per_pe));
    block.drain += count;
  };
  add_dot_products(reads, spread.held);
  add_dot_products(held, spread.block);
  // Each element is decayed, gains its sum, and is rounded.
  block.simple += held * (shape.decays > 0 ? 2 : 1);
  if (!is_float(kernel.precision)) block.requantize += held;
  // A read is decayed, and a correction is subtracted from the value and scaled.
  block.simple += (shape.decays > 0 ? reads : 0) + (shape.reads > shape.outputs ? 2 * tokens : 0);
  block.nonlinear += std::ceil(tokens * real(shape.decays) / tiling.occupied);
  block.add(fold_partitions(spread.parts, tiling, reads), 2);
  if (spread.block == 1) return block;

  const double pairs = reads * (tokens + 1) / 2;
  const double own_pairs = std::ceil(pairs / tiling.occupied);
  add_dot_products(own_pairs, spread.held);
  if (shape.decays > 0) block.nonlinear += own_pairs;
  block.hop += pairs * real(activation_bytes(kernel.precision)) / kAccumulatorBytes;
  add_dot_products(reads, ceil_div(spread.block, 2));
  block.simple += reads;
  return block;
}

/// A PE goes through every point, and drops those that lie in another part of the map.
Instructions sampling_work(const StationaryShape& shape, const Spread& spread, const Tiling& tiling,
                           const Parameters& chip) {
  Instructions block = fold_partitions(spread.parts, tiling, real(spread.block));
  block.simple += real(spread.block * shape.points) *
                  (real(shape.taps) * chip.filter_tap + (spread.parts > 1 ? 1 : 0));
  return block;
}

class StationaryRegionBuilder {
 public:
  StationaryRegionBuilder(const Conditions& conditions, const Group& group, const Mapping& mapping,
                          Region& region)
      : conditions_(conditions),
        group_(group),
        kernel_(lead_of(conditions, group)),
        shape_(kernel_.stationary),
        mapping_(mapping),
        tiling_(mapping.tiling),
        spread_(spread_of(conditions, group, mapping)),
        region_(region) {}

  void build() {
    start_region(region_, {mapping_.passes, tiling_.tiles, mapping_.chunks}, mapping_.buffering,
                 kernel_.branch);
    region_.tiles.chunks = ChunkAxis::items;
    region_.tiles.heads = shape_.heads;
    region_.tiles.items_per_chunk = spread_.block * spread_.copies;
    for (const Group::Load& load : group_.loads) add_load(load);
    for (const Group::Result& result : group_.results) {
      if (result.stored) add_store(result.piece);
    }
    // The sums of a block. A scan works on a copy of its state, and holds the products of its
    // pairs.
    const double sums = real(spread_.block * std::max<int64_t>(shape_.reads, 1));
    add_lrm(region_, sums * kAccumulatorBytes * (shape_.is_a_scan() ? 2 : 1), 0, 0);
    if (shape_.is_a_scan())
      add_lrm(region_, real(spread_.held * activation_bytes(kernel_.precision)), 0, 0);

    Stage stage{Cadence::every_chunk, kernel_.precision, {}, Bytes(), group_.first};
    stage.instructions = shape_.is_a_scan()
                             ? scanning_work(kernel_, spread_, tiling_, conditions_.chip)
                             : sampling_work(shape_, spread_, tiling_, conditions_.chip);
    stage.outputs = real(spread_.block * shape_.outputs);
    stage.instructions.add(kernel_.per_output, stage.outputs);
    stage.channels = kernel_.depth;
    region_.stages = {stage};
  }

 private:
  void add_load(const Group::Load& load) {
    const Operand& operand = *load.operand;
    TileTransfer tile = tile_for(group_, load);
    if (operand.broadcast) {
      // Heads that share an operand need it again only in another pass.
      const int64_t sets = checked_mul(operand.groups, conditions_.frames);
      tile.sweeps = tiling_.tiles * ceil_div(mapping_.passes, sets) * operand.uses;
    } else if (operand.stays) {
      tile.cadence = Cadence::first_chunk;
      tile.sweeps = spread_.copies;
    } else {
      tile.sweeps = spread_.parts;
    }
    tile.total = load.part->elements * real(conditions_.frames) * real(tile.sweeps);
    if (operand.broadcast) {
      add_transfer(conditions_, tile, region_.broadcasts);
      return;
    }
    tile.elements = real(operand.stays ? spread_.held : spread_.block) * load.part->share;
    tile.rows = tiling_.edge_rows;
    add_tile_transfer(conditions_, tile, false, 0, region_);
  }

  void add_store(PieceId id) {
    const Piece& piece = conditions_.graph.pieces[id];
    TileTransfer tile;
    tile.piece = id;
    tile.cadence = piece.is_state ? Cadence::last_chunk : Cadence::every_chunk;
    tile.elements = piece.share *
                    real(piece.is_state ? spread_.held
                                        : ceil_div(spread_.block * shape_.outputs, spread_.parts));
    tile.rows = tiling_.edge_rows;
    tile.total = real(piece.elements) * real(conditions_.frames);
    add_tile_transfer(conditions_, tile, true, 0, region_);
  }

  const Conditions& conditions_;
  const Group& group_;
  const Kernel& kernel_;
  const StationaryShape& shape_;
  const Mapping& mapping_;
  const Tiling& tiling_;
  const Spread spread_;
  Region& region_;
};

Mapping with_partitions(const Conditions& conditions, const Group& group, int64_t passes,
                        int64_t partitions) {
  Mapping mapping;
  mapping.tiling =
      tile(lead_of(conditions, group).grid, 1, partitions, {}, conditions.chip).value();
  mapping.passes = passes;
  return mapping;
}

/// Adds each size of block that fits the LRM, with as much buffering as fits.
void add_blocks(const Conditions& conditions, const Group& group, Mapping mapping, Region& region,
                std::vector<Choice>& choices) {
  const int64_t items = spread_of(conditions, group, mapping).block;
  for (int64_t block = 1; block / 2 < items; block *= 2) {
    mapping.chunks = ceil_div(items, block);
    const size_t before = choices.size();
    for (const Buffering buffering : {Buffering{2, 2}, Buffering{1, 2}, Buffering{1, 1}}) {
      mapping.buffering = buffering;
      build_stationary_region(conditions, group, mapping, region);
      if (fit_to_lrm(region, conditions.chip) != LrmFit::surely) continue;
      choices.push_back(
          {mapping, RegionEstimator(conditions, region).with(buffering).cost(conditions)});
      break;
    }
    if (choices.size() == before) return;
  }
}

}  // namespace

int64_t parts_of_a_map(Bytes channel, const Parameters& chip) {
  const Bytes room = (chip.lrm - chip.reserved_lrm) * 3 / 4;
  return ceil_div(channel.count(), std::max<int64_t>(room.count(), 1));
}

bool build_stationary_region(const Conditions& conditions, const Group& group,
                             const Mapping& mapping, Region& region) {
  StationaryRegionBuilder(conditions, group, mapping, region).build();
  return true;
}

std::vector<Choice> stationary_choices(const Conditions& conditions, const Group& group,
                                       Region& scratch) {
  const StationaryShape& shape = lead_of(conditions, group).stationary;
  const int64_t heads = all_heads_of(conditions, group);
  const int64_t least = least_parts_of(conditions, group);
  const int64_t most = shape.is_a_scan() ? shape.column : least * shape.items;
  std::vector<Choice> choices;
  for (int64_t at_once = 1; at_once != 0; at_once = next_count(at_once, heads)) {
    const int64_t passes = ceil_div(heads, at_once);
    for (int64_t sharers = least; sharers <= most; sharers *= 2) {
      const int64_t partitions = ceil_div(heads, passes) * sharers;
      if (partitions > conditions.chip.pes()) break;
      const Mapping mapping = with_partitions(conditions, group, passes, partitions);
      // Further tiles of columns do nothing that further passes could not.
      if (mapping.tiling.tiles > 1 && at_once > 1) break;
      add_blocks(conditions, group, mapping, scratch, choices);
    }
  }
  return choices;
}

Mapping leanest_stationary_mapping(const Conditions& conditions, const Group& group) {
  const StationaryShape& shape = lead_of(conditions, group).stationary;
  Mapping mapping = with_partitions(conditions, group, all_heads_of(conditions, group),
                                    std::min(shape.column, conditions.chip.pes()));
  mapping.chunks = shape.items;
  mapping.buffering = {1, 1};
  return mapping;
}

std::string describe_stationary(const Conditions& conditions, const Group& group,
                                const Mapping& mapping) {
  const bool is_a_scan = lead_of(conditions, group).stationary.is_a_scan();
  const Spread spread = spread_of(conditions, group, mapping);
  std::vector<std::string> parts{is_a_scan ? "state in LRM" : "map in LRM"};
  if (spread.parts > 1) parts[0] += " in " + counted(spread.parts, "part");
  if (spread.copies > 1) parts.push_back(with_commas(spread.copies) + " copies");
  parts.push_back(counted(spread.heads, "head") + " at once");
  if (mapping.tiling.tiles > 1) parts.push_back(counted(mapping.tiling.tiles, "tile"));
  if (mapping.passes > 1) parts.push_back(with_commas(mapping.passes) + " passes");
  if (spread.block > 1)
    parts.push_back(fmt::format("blocks of {} {}", spread.block, is_a_scan ? "tokens" : "queries"));
  return join(parts, ", ");
}

}  // namespace npusim::gpnpu
