#pragma once

#include "machines/gpnpu/compiler/ir/mapping.hpp"

namespace npusim::gpnpu {

constexpr int64_t kAccumulatorBytes = 4;

/// Empties a region, and sets its loops and buffering.
inline void start_region(Region& region, const Loops& loops, Buffering buffering,
                         BranchMark branch) {
  region.loops = loops;
  region.buffering = buffering;
  region.branch = branch;
  region.leftover_stages.clear();
  region.loads.clear();
  region.stages.clear();
  region.broadcasts.clear();
  region.stores.clear();
  region.lrm.clear();
  region.weights = region.saved_weights = Bytes();
  region.weight_source = WeightSource::fetched_once;
}

inline Bytes lrm_size(double bytes) {
  return Bytes(round_up(std::min(ceil_to_int(bytes), kGiB), kAccumulatorBytes));
}

inline void add_lrm(Region& region, double bytes, int64_t first, int64_t last) {
  region.lrm.push_back({{Bytes(), lrm_size(bytes)}, first, last});
}

inline double buffered_bytes(const Transfer& transfer, int64_t buffers, const Loops& loops) {
  return transfer.copy_bytes * real(std::min(buffers, loops.occurrences(transfer.cadence)));
}

/// A load or a store of `elements` in each PE, with its LRM buffer.
struct TileTransfer {
  PieceId piece = 0;
  int64_t load = 0;  ///< Which of its group's loads.
  Cadence cadence = Cadence::every_chunk;
  double elements = 0;
  double rows = 0;   ///< Rows that cross the edge for each of the `elements`.
  double total = 0;  ///< Elements over the whole region.
  int64_t sweeps = 1;
  double addresses = 0;
  int64_t first_use = 0;
  int64_t last_use = 0;
  int64_t stage = 0;
  int64_t reader = kNoKernel;  ///< The first kernel that needs a load.
  bool is_thinned = false;     ///< The DMA reads more of the `total` than it hands to the PEs.
  double lrm_copies = 1;       ///< Copies of each element that a cell of the border holds.
};

/// A transfer for one of a group's loads, with only its piece, load and reader filled in.
inline TileTransfer tile_for(const Group& group, const Group::Load& load) {
  TileTransfer tile;
  tile.piece = load.part->piece;
  tile.load = &load - group.loads.data();
  tile.reader = load.first_reader;
  return tile;
}

inline Transfer& add_transfer(const Conditions& conditions, const TileTransfer& tile,
                              std::vector<Transfer>& list) {
  const int64_t element_bytes = conditions.graph.pieces[tile.piece].element_bytes;
  Transfer& transfer = list.emplace_back();
  transfer.piece = tile.piece;
  transfer.load = tile.load;
  transfer.is_first_read = conditions.graph.pieces[tile.piece].first_reader == tile.reader;
  transfer.cadence = tile.cadence;
  transfer.stage = tile.stage;
  transfer.bytes = Bytes(std::max<int64_t>(saturate(std::round(tile.total)), 1)) * element_bytes;
  transfer.sweeps = tile.sweeps;
  transfer.edge = {tile.elements * tile.rows, element_bytes, tile.addresses};
  transfer.copy_bytes = std::max(tile.elements, 1.0) * tile.lrm_copies * real(element_bytes);
  return transfer;
}

/// The DMA works beside the array, so in a loop its buffers are live throughout.
inline void add_tile_transfer(const Conditions& conditions, const TileTransfer& tile, bool store,
                              int64_t last_slot, Region& region) {
  Transfer& transfer = add_transfer(conditions, tile, store ? region.stores : region.loads);
  // Elements that find no free column in the tile's rows, as the columns of a halo around a tile
  // of the array's full width, cross the edge in rows of their own.
  if (!tile.is_thinned)
    transfer.edge.rows = std::max(
        transfer.edge.rows,
        tile.total / (real(region.loops.occurrences(tile.cadence)) * real(conditions.chip.cols)));
  const int64_t buffers = store ? region.buffering.stores : region.buffering.loads;
  const bool loops = region.loops.steps() > 1;
  add_lrm(region, buffered_bytes(transfer, buffers, region.loops),
          store && !loops ? tile.first_use : 0, store || loops ? last_slot : tile.last_use);
}

}  // namespace npusim::gpnpu
