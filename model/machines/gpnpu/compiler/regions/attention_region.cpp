// Each PE holds a query, builds its own row of int32 scores, takes its softmax in three passes, and
// weighs the values. Each PE also holds one key with its value, and those go round the mesh. A
// decoder has few queries for its keys, so there they come over the broadcast.
#include "machines/gpnpu/compiler/regions/attention_region.hpp"

#include "graph/counts.hpp"
#include "graph/state.hpp"
#include "machines/gpnpu/compiler/ir/tiling.hpp"
#include "machines/gpnpu/compiler/regions/region_parts.hpp"
#include "patterns/caches.hpp"
#include "patterns/matchers.hpp"

namespace npusim::gpnpu {
namespace {

constexpr int64_t kQuery = 0;
constexpr int64_t kValue = 2;

Stage scoring_stage(const Kernel& kernel, const Parameters& chip, int64_t keys, bool rescales) {
  const AttentionShape& shape = kernel.attention;
  const double masks =
      real(count_of(kernel.operands) - kValue - 1) + (shape.visibility.is_causal ? 1 : 0);
  Stage stage{Cadence::every_chunk, kernel.precision, {}, Bytes()};
  Instructions& block = stage.instructions;
  if (!shape.broadcasts_keys)
    block.hop = real(keys) *
                real((shape.key_size + shape.value_size) * activation_bytes(kernel.precision)) /
                kAccumulatorBytes;
  block.mac = real(keys) * real(ceil_div(shape.key_size, chip.macs_per_pe)) +
              real(shape.value_size) * real(ceil_div(keys, chip.macs_per_pe));
  block.drain = real(keys + shape.value_size);
  block.simple = real(keys) * (chip.softmax_score + masks) + real(shape.value_size);
  block.nonlinear = real(keys * (1 + shape.caps));
  block.add(kernel.per_input, real(keys));
  if (rescales) {
    // A new maximum rescales the sums so far.
    block.simple += real(shape.value_size);
    block.nonlinear += 1;
  }
  return stage;
}

/// How one mapping goes through the keys.
struct KeyWalk {
  int64_t heads = 1;     ///< Of all frames.
  double seen = 1;       ///< Keys that a tile's queries see, on average. Masked blocks are skipped.
  int64_t in_chunk = 1;  ///< Keys in one chunk, for each partition.
};

void add_attention_load(const Conditions& conditions, const Group& group, const Group::Load& load,
                        const Tiling& tiling, const KeyWalk& walk, Region& region) {
  const Kernel& kernel = conditions.graph.kernels[group.first];
  const AttentionShape& shape = kernel.attention;
  const Visibility& visibility = shape.visibility;
  const int64_t role = load.operand - kernel.operands.data();
  TileTransfer tile = tile_for(group, load);
  tile.cadence = role == kQuery ? Cadence::first_chunk : Cadence::every_chunk;
  tile.rows = role == kQuery
                  ? tiling.edge_rows
                  : real(ceil_div(walk.in_chunk * tiling.partitions, conditions.chip.cols));
  tile.elements = real(role == kValue ? shape.value_size : shape.key_size);
  tile.total = real(walk.heads) * tile.elements *
               (role == kQuery ? real(kernel.grid.width) : walk.seen * real(tiling.tiles));
  // A mask has either one entry for each key, which travels with it, or a row for each query. A
  // causal mask follows from the positions, so only its padding is loaded, one entry for each key.
  // A constant that is still an operand says more than the positions do.
  const bool is_constant = conditions.graph.pieces[load.part->piece].home == Piece::Home::constant;
  const int64_t scores = (visibility.keys + visibility.unseen) * visibility.tokens;
  const bool by_query = role > kValue && visibility.tokens > 1 &&
                        (!visibility.is_causal || is_constant) && load.operand->depth % scores == 0;
  if (role > kValue) {
    tile.elements = by_query ? real(walk.in_chunk) : 1;
    tile.total = real(walk.heads) * walk.seen * real(by_query ? kernel.grid.width : tiling.tiles);
  }
  tile.elements *= load.part->share;
  tile.total *= load.part->share;
  if (by_query) tile.rows = tiling.edge_rows;
  if (shape.broadcasts_keys && role != kQuery && !by_query) {
    add_transfer(conditions, tile, region.broadcasts);
  } else {
    add_tile_transfer(conditions, tile, false, 0, region);
  }
}

}  // namespace

std::vector<int64_t> attention_partitions(const Conditions& conditions, const Kernel& kernel) {
  const int64_t heads = checked_mul(kernel.attention.heads, conditions.frames);
  std::vector<int64_t> choices = partition_choices(kernel.grid, 1, heads, conditions.chip);
  // Add the partition counts that share the heads out evenly over 1, 2, 3, ... passes.
  constexpr int64_t most_passes = 12;
  for (int64_t passes = 1; passes <= std::min(most_passes, heads); ++passes) {
    if (ceil_div(heads, passes) <= conditions.chip.pes())
      append_once(choices, ceil_div(heads, passes));
  }
  const int64_t most_splits =
      std::min(conditions.chip.pes() / kernel.grid.width / heads, kernel.attention.visibility.keys);
  for (int64_t splits = 2; splits / 2 < most_splits; splits *= 2)
    choices.push_back(heads * std::min(splits, most_splits));
  return choices;
}

int64_t fewest_key_chunks(const Conditions& conditions, const Kernel& kernel, int64_t partitions) {
  if (kernel.attention.broadcasts_keys) return 1;
  const int64_t key_splits =
      ceil_div(partitions, checked_mul(kernel.attention.heads, conditions.frames));
  return ceil_div(ceil_div(kernel.attention.visibility.keys, key_splits),
                  conditions.chip.pes() / partitions);
}

AttentionShape attention_shape(const Pattern& attention) {
  const Pattern::Attention& sizes = attention.attention;
  return {sizes.heads,          sizes.queries / sizes.visibility.tokens,
          sizes.visibility,     sizes.key_size,
          sizes.value_size,     sizes.caps,
          sizes.is_of_a_decoder};
}

bool attention_fits(const Pattern& attention, Precision precision, const Parameters& chip) {
  const AttentionShape shape = attention_shape(attention);
  const int64_t masks = count_of(attention.inputs) - kValue - 1;
  // Operands may arrive as 32-bit inputs, and in several pieces.
  constexpr int64_t slack = 64;
  // A query and its result, and on the mesh also a key and its value.
  const int64_t held = (shape.key_size + shape.value_size) * (shape.broadcasts_keys ? 1 : 2);
  return chip.lrm >=
         chip.reserved_lrm + Bytes(held * activation_bytes(precision) +
                                   (shape.value_size + 1 + masks) * kAccumulatorBytes + slack);
}

Bytes unread_state(const Graph& graph, const Parameters& chip) {
  Bytes unread;
  for (const Node& node : graph.nodes()) {
    const std::optional<Pattern> attention = match_attention(graph, node);
    if (!attention) continue;
    // Operators that run one by one go through the keys that a mask hides.
    if (attention->attention.visibility.unseen > 0 &&
        !attention_fits(*attention, precision_of(graph, node, chip.precision), chip))
      continue;
    for (const auto& [input, share] : partly_read_inputs(graph, *attention)) {
      const Tensor& tensor = graph.tensor(input);
      if (!tensor.is_state) continue;
      const Node& reader = graph.node(tensor.consumers.back());
      unread += Bytes(graph.elements(input) - ceil_to_int(share * real(graph.elements(input)))) *
                private_bytes(tensor, precision_of(graph, reader, chip.precision)) *
                reader.block.sets();
    }
  }
  return unread;
}

bool build_attention_region(const Conditions& conditions, const Group& group,
                            const Mapping& mapping, Region& region) {
  const Kernel& kernel = conditions.graph.kernels[group.first];
  const AttentionShape& shape = kernel.attention;
  const Parameters& chip = conditions.chip;
  const int64_t heads = checked_mul(shape.heads, conditions.frames);
  const Tiling& tiling = mapping.tiling;
  const int64_t key_splits = ceil_div(tiling.partitions, heads);
  const double seen = shape.visibility.mean_keys(tiling.occupied / real(shape.group));
  const int64_t keys = ceil_div(ceil_to_int(seen), mapping.chunks * key_splits);
  if (!shape.broadcasts_keys && keys > chip.pes() / tiling.partitions) return false;
  start_region(region, {ceil_div(heads, tiling.partitions), tiling.tiles, mapping.chunks},
               mapping.buffering, kernel.branch);
  region.tiles.chunks = ChunkAxis::keys;
  region.tiles.heads = shape.heads;
  region.tiles.keys_per_chunk = keys;

  for (const Group::Load& load : group.loads)
    add_attention_load(conditions, group, load, tiling, {heads, seen, keys}, region);
  for (const Group::Result& result : group.results) {
    if (!result.stored) continue;
    const Piece& piece = conditions.graph.pieces[result.piece];
    TileTransfer tile;
    tile.piece = result.piece;
    tile.stage = 1;
    tile.cadence = Cadence::last_chunk;
    tile.elements = real(shape.value_size) * piece.share;
    tile.rows = tiling.edge_rows;
    tile.total = real(piece.elements) * real(conditions.frames);
    add_tile_transfer(conditions, tile, true, 0, region);
  }
  // The exponentials overwrite the scores.
  add_lrm(region, real((keys + shape.value_size) * kAccumulatorBytes), 0, 0);

  region.stages.push_back(scoring_stage(kernel, chip, keys, mapping.chunks > 1));
  Stage finish{Cadence::last_chunk, kernel.precision, {}, kernel.weights};
  finish.instructions.add(kernel.per_output, real(shape.value_size));
  finish.instructions.divide += 1;
  // Partitions that shared a head's keys combine their maxima, sums and weighted values.
  finish.instructions.add(fold_partitions(key_splits, tiling, real(shape.value_size + 2)), 2);
  finish.outputs = real(shape.value_size);
  finish.channels = kernel.depth;
  finish.kernel = region.stages[0].kernel = group.first;
  region.stages.push_back(finish);
  region.weights = kernel.weights;
  if (kernel.weights > conditions.weight_room / 2)
    region.weight_source = WeightSource::fetched_per_tile;
  return true;
}

}  // namespace npusim::gpnpu
