// The rules of the regions whose chunks go through a sequence: attention of every kind, and
// recurrent layers.
#include "graph/geometry.hpp"
#include "graph/state.hpp"
#include "machines/gpnpu/program/verify/coverage_rules.hpp"
#include "patterns/matchers.hpp"

namespace npusim::gpnpu::coverage {
namespace {

Pattern attention_at(const Site& site) {
  const Graph& graph = site.job.graph;
  for (const NodeId node : site.owners(0)) {
    if (auto pattern = match_attention(graph, graph.node(node))) return std::move(*pattern);
  }
  site.refuse("attention", "its operators are no attention");
}

double elements_at(const std::vector<Transfer>& transfers, Cadence cadence) {
  double sum = 0;
  for (const Transfer& transfer : transfers)
    sum += transfer.cadence == cadence ? elements_moved(transfer) : 0;
  return sum;
}

/// The tensor that holds an operand's elements, behind any transpositions, reshapes and repeats.
struct Origin {
  TensorId tensor = 0;
  /// The share of the operand that is no repeat. The DMA reads a repeated element once.
  double distinct = 1;
  bool is_joined = false;  ///< From several tensors.
};

Origin origin_of(const Site& site, TensorId operand) {
  const Graph& graph = site.job.graph;
  Origin origin{operand};
  while (const Node* const view = graph.producer(origin.tensor)) {
    origin.is_joined = view->is("Concat") || append_of(graph, *view);
    if (origin.is_joined || !contains(site.program.absorbed_nodes, graph.id_of(*view))) break;
    origin.distinct *=
        std::min(ratio(graph.elements(view->inputs[0]), graph.elements(origin.tensor)), 1.0);
    origin.tensor = view->inputs[0];
  }
  return origin;
}

/// The elements of one key and its value. One tensor may serve as both.
double elements_of_a_key(const Site& site, const Pattern& attention) {
  const Origin keys = origin_of(site, attention.inputs[1]);
  const Origin values = origin_of(site, attention.inputs[2]);
  const double key = real(attention.attention.key_size) * keys.distinct;
  const double value = real(attention.attention.value_size) * values.distinct;
  if (keys.tensor == values.tensor) return std::min(key, value);
  return keys.is_joined || values.is_joined ? std::max(key, value) : key + value;
}

/// Whether a mask or a bias differs from token to token in a way that their positions do not tell.
bool has_a_row_for_each_token(const Graph& graph, const Pattern& attention) {
  const Visibility& visibility = attention.attention.visibility;
  constexpr int64_t first_mask = 3;
  return !visibility.is_causal &&
         std::any_of(attention.inputs.begin() + first_mask, attention.inputs.end(),
                     [&](TensorId mask) {
                       return graph.elements(mask) %
                                  (visibility.tokens * (visibility.keys + visibility.unseen)) ==
                              0;
                     });
}

/// What the graph asks of a region that keeps a state or a map in the LRM.
struct StationaryDemand {
  int64_t heads = 1;
  int64_t columns = 1;
  int64_t items = 1;
  // In elements, for each column of each head.
  int64_t held = 0;
  int64_t loaded = 0;    ///< Item by item.
  double broadcast = 0;  ///< For each head, to all its columns.
};

StationaryDemand demand_at(const Site& site) {
  const Graph& graph = site.job.graph;
  const Node& last = graph.node(site.owners(0).back());
  if (last.is(Family::scan)) {
    const Scan scan = scan_of(graph.signature(last));
    const int64_t heads = scan.batch * scan.heads;
    return {
        heads,       scan.value_size,
        scan.tokens, scan.has_state ? scan.key_size : 0,
        scan.tokens, ratio(graph.elements(last.inputs[0]) + graph.elements(last.inputs[1]), heads)};
  }
  const std::optional<Pattern> pattern = match_sampling(graph, last);
  if (!pattern) site.refuse("attention", "its operators are no linear or deformable attention");
  const Pattern::Sampling& sizes = pattern->sampling;
  return {sizes.heads,
          sizes.channels,
          sizes.queries,
          sizes.pixels,
          0,
          real(sizes.queries * sizes.points)};
}

/// The share of its operands that is no repeat, at least.
double distinct_share_at(const Site& site) {
  double least = 1;
  for (const NodeId id : site.owners(0)) {
    for (const TensorId input : site.job.graph.node(id).inputs)
      least = std::min(least, origin_of(site, input).distinct);
  }
  return least;
}

}  // namespace

void check_stationary(const Site& site) {
  const Region& region = site.region();
  const Tiles& tiles = region.tiles;
  const StationaryDemand demand = demand_at(site);
  const CoreShare& share = tiles.share;
  const int64_t all_heads = share.axis == CoreShare::Axis::channels ? share.size : tiles.heads;
  const int64_t all_columns = share.axis == CoreShare::Axis::rows ? share.size : tiles.width;
  site.require(all_heads == demand.heads && all_columns == demand.columns, "outputs",
               "it has {} heads of {} columns, and the graph {} of {}", all_heads, all_columns,
               demand.heads, demand.columns);
  const int64_t heads = tiles.heads * tiles.frames;
  site.require(region.loops.passes * tiles.main.partitions >= heads, "channels",
               "{} passes of {} partitions do not reach {} heads", region.loops.passes,
               tiles.main.partitions, heads);
  site.require(tiles.items_per_chunk * region.loops.chunks >= demand.items, "steps",
               "its chunks go through {} of {} tokens or queries",
               tiles.items_per_chunk * region.loops.chunks, demand.items);
  const double distinct = real(heads) * distinct_share_at(site) * (1 - 1e-9);
  site.require(
      elements_at(region.loads, Cadence::first_chunk) >= distinct * real(tiles.width * demand.held),
      "inputs", "it does not load all of its state or its maps");
  site.require(elements_at(region.loads, Cadence::every_chunk) >=
                       distinct * real(tiles.width * demand.loaded) &&
                   elements_at(region.broadcasts, Cadence::every_chunk) >=
                       distinct * demand.broadcast * real(region.loops.tiles),
               "inputs", "it does not bring each head what its tokens or queries need");
}

void check_attention(const Site& site) {
  const Region& region = site.region();
  const Tiles& tiles = region.tiles;
  const TileSet& set = tiles.main;
  const Pattern pattern = attention_at(site);
  const Pattern::Attention& sizes = pattern.attention;
  const CoreShare& share = tiles.share;
  const int64_t all_heads = share.axis == CoreShare::Axis::channels ? share.size : tiles.heads;
  const int64_t all_queries = share.axis == CoreShare::Axis::rows ? share.size : tiles.width;
  site.require(all_heads == sizes.heads && all_queries == sizes.queries &&
                   region.stages.back().outputs >= real(sizes.value_size),
               "outputs", "it has {} heads of {} queries, and the graph {} of {}", all_heads,
               all_queries, sizes.heads, sizes.queries);
  const int64_t heads = tiles.heads * tiles.frames;
  site.require(region.loops.passes * set.partitions >= heads, "channels",
               "{} passes of {} partitions do not reach {} heads", region.loops.passes,
               set.partitions, heads);

  // A tile skips the keys that its mask hides from all of its tokens.
  const double group = ratio(sizes.queries, sizes.visibility.tokens);
  const double seen = sizes.visibility.mean_keys(ratio(set.cols.held(), set.cols.count) / group);
  const int64_t keys =
      tiles.keys_per_chunk * region.loops.chunks * std::max<int64_t>(set.partitions / heads, 1);
  site.require(keys >= ceil_to_int(seen), "keys", "a tile goes through {} keys, and sees {}", keys,
               seen);
  site.require(sizes.is_of_a_decoder || tiles.keys_per_chunk * set.partitions <= site.chip.pes(),
               "array", "{} keys in each of {} partitions do not fit the array",
               tiles.keys_per_chunk, set.partitions);

  site.require(elements_at(region.loads, Cadence::first_chunk) >=
                   real(heads) * real(tiles.width) * real(sizes.key_size) *
                       origin_of(site, pattern.inputs[0]).distinct,
               "inputs", "it does not load all queries");
  const double mask_rows =
      has_a_row_for_each_token(site.job.graph, pattern) ? real(tiles.width) / group : 0;
  const double passing =
      seen * (real(heads) * real(set.count()) * elements_of_a_key(site, pattern) + mask_rows);
  site.require(elements_at(region.loads, Cadence::every_chunk) +
                       elements_at(region.broadcasts, Cadence::every_chunk) >=
                   passing,
               "inputs", "it does not load the keys, values and masks that each tile sees");
}

void check_recurrence(const Site& site) {
  const Region& region = site.region();
  const TileSet& set = region.tiles.main;
  const Node& node = site.job.graph.node(site.owners(0).at(0));
  site.require(node.is(Family::recurrent), "outputs", "'{}' is not recurrent", node.name);
  const Recurrence sizes = recurrence_of(site.job.graph.signature(node));
  const int64_t steps =
      region.loops.tiles * (region.tiles.chunks == ChunkAxis::time ? region.loops.chunks : 1);
  site.require(steps == sizes.steps, "steps", "it takes {} of {} time steps", steps, sizes.steps);

  // A partition runs sequences of one direction.
  const int64_t sequences = ceil_div(sizes.batch * region.tiles.frames, region.branch.slices);
  site.require(region.loops.passes * set.partitions >=
                   sizes.directions * ceil_div(sequences, set.patch_rows),
               "positions", "its passes and partitions do not reach {} sequences in {} directions",
               sequences, sizes.directions);
  const double units =
      region.stages.back().outputs / real(set.patch_rows) * real(set.partition_rows);
  site.require(units >= real(sizes.hidden), "channels", "its PEs finish {} of {} hidden units",
               units, sizes.hidden);

  const double states = real(sizes.steps * sizes.directions) * real(sequences * sizes.hidden);
  site.require(any_of(region.loads,
                      [&](const Transfer& load) {
                        return load.cadence == Cadence::every_chunk &&
                               elements_moved(load) >= states * real(sizes.gates);
                      }) &&
                   region.loads.size() > 1,
               "inputs", "it does not load both its weights and the input terms of each gate");
  site.require(!region.stores.empty() && !region.broadcasts.empty(), "steps",
               "a step does not hand its state to the next");
}

}  // namespace npusim::gpnpu::coverage
