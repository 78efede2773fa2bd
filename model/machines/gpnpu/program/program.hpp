#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "machines/gpnpu/program/instructions.hpp"
#include "machines/gpnpu/program/label.hpp"
#include "machines/gpnpu/program/tiles.hpp"
#include "planning/bookmark.hpp"
#include "planning/walk.hpp"

// What the compiler hands to the hardware: work, addresses and loops, but no times.
namespace npusim::gpnpu {

/// At which chunks of a tile something happens.
enum class Cadence { every_chunk, first_chunk, last_chunk };

/// A region's loop nest, outermost first. One turn of the innermost loop is a step.
struct Loops {
  int64_t passes = 1;  ///< Over parts of the output channels, or over heads.
  int64_t tiles = 1;
  int64_t chunks = 1;  ///< Over parts of the input or the output channels, or over keys.
  /// How many of the tiles, at the end, hold packed leftovers. These have transfers and
  /// instructions of their own.
  int64_t leftover_tiles = 0;

  int64_t steps() const { return checked_mul(checked_mul(passes, tiles), chunks); }
  int64_t per_tile(Cadence cadence) const { return cadence == Cadence::every_chunk ? chunks : 1; }
  int64_t occurrences(Cadence cadence) const { return steps() / chunks * per_tile(cadence); }

  bool is_leftover(int64_t step) const {
    return leftover_tiles > 0 && step / chunks % tiles >= tiles - leftover_tiles;
  }
  bool happens(Cadence cadence, int64_t step) const {
    return cadence == Cadence::every_chunk ||
           step % chunks == (cadence == Cadence::first_chunk ? 0 : chunks - 1);
  }
  /// How often something of this cadence has happened before `step`.
  int64_t occurrence(Cadence cadence, int64_t step) const {
    return cadence == Cadence::every_chunk ? step : step / chunks;
  }
};

/// Copies of each LRM buffer. With two, the DMA works on one while the array uses the other.
struct Buffering {
  int64_t loads = 1;
  int64_t stores = 1;
  /// Of a load and a store that reach the edge together, the store goes first.
  bool stores_lead = false;
};

/// Bytes in the OCM of another core. The cores that split a frame are a team, and `rank` is a
/// core's place in it.
struct RemoteBytes {
  int64_t rank = 0;
  Bytes bytes;
};

/// Bytes that a DMA moves through an OCM buffer. More bytes than it holds make it a ring.
struct Stream {
  bool writes = false;
  Span far;  ///< Its other end: in DDR, or in the OCM of each source.
  Span buffer;
  Bytes bytes;
  /// Fetched a whole buffer at a time, while the array stands still.
  bool exclusive = false;
  /// Fetched ahead of its regions, whose own streams wait behind its bursts.
  bool runs_ahead = false;
  Strides strides = {};
  /// The array and DDR go through the bytes of a strip in different orders, so only whole strips
  /// pass from one to the other.
  int64_t strip = 1;
  /// If not empty, the bytes come over the link from these cores, in this order, and not from DDR.
  std::vector<RemoteBytes> sources = {};
  /// Where the bytes are compressed in DDR: the ends of its parts, which repeat.
  struct Mark {
    int64_t position = 0;
    int64_t in_ddr = 0;
  };
  std::vector<Mark> compressed = {};

  /// The bytes that DDR has moved when the stream has reached `position`.
  int64_t in_ddr_at(int64_t position) const {
    if (compressed.empty()) return position;
    const int64_t within = position % compressed.back().position;
    const auto end =
        std::upper_bound(compressed.begin(), compressed.end(), within,
                         [](int64_t at, const Mark& mark) { return at < mark.position; });
    const Mark start = end == compressed.begin() ? Mark() : *(end - 1);
    return position / compressed.back().position * compressed.back().in_ddr + start.in_ddr +
           scaled(within - start.position, end->in_ddr - start.in_ddr,
                  end->position - start.position);
  }
  bool crosses_link() const { return !sources.empty(); }
  bool is_ring() const { return bytes > buffer.size; }
};

/// The size of a stream's requests. A ring holds at least four.
inline Bytes burst_of(const Stream& stream, const Parameters& chip) {
  // A very long stream is simulated in larger bursts, where the DMA's own would hide the latency
  // anyway.
  constexpr int64_t enough_bursts = 1024;
  const double in_flight = chip.ddr_burst.real() * real(chip.ddr_outstanding);
  const bool coarse =
      !stream.runs_ahead &&
      in_flight > 2 * chip.ddr_latency * std::max(chip.read_bandwidth, chip.write_bandwidth);
  const Bytes burst = coarse ? std::clamp(stream.bytes / enough_bursts, chip.ddr_burst, Bytes(kMiB))
                             : chip.ddr_burst;
  return std::min(burst, Bytes(ceil_div(stream.buffer.size.count(), stream.is_ring() ? 4 : 1)));
}

/// A store of so many bytes is handed to the DDR DMA in parts of this size.
inline int64_t handover_of(int64_t bytes) {
  return std::max<int64_t>(ceil_div(bytes, 8), 16 * kKiB);
}

constexpr int64_t kNoStream = -1;

/// Movement between the OCM and the array, spread evenly over the steps at which it happens.
struct Transfer {
  // For the compiler alone.
  int64_t piece = 0;  ///< Which tensor.
  int64_t load = 0;   ///< Which of its group's loads.
  bool is_first_read = false;
  double share = 1;                 ///< Of the tensor, what this core reads or writes.
  std::vector<RemoteBytes> remote;  ///< The parts of that share that other cores hold.
  double reads = 1;                 ///< How often each remote byte is read.

  Cadence cadence = Cadence::every_chunk;
  Bytes bytes;
  int64_t sweeps = 1;  ///< How often it goes over the same data.
  EdgeTraffic edge;    ///< At each occurrence.
  EdgeTraffic leftover_edge;
  Span lrm;               ///< All of its copies.
  double copy_bytes = 0;  ///< Of one copy, in each PE.
  Span ocm;
  int64_t stream = kNoStream;
  int64_t stage = 0;  ///< The stage that first reads the data, or that writes it.
  Strides strides;    ///< Through a tensor in DDR.

  const EdgeTraffic& edge_of(bool leftover) const { return leftover ? leftover_edge : edge; }
  /// The occurrences of its first sweep, over which its stream delivers each byte once.
  int64_t first_sweep_in(const Loops& loops) const {
    return ceil_div(loops.occurrences(cadence), sweeps);
  }
};

/// One operator's instructions on one tile.
struct Stage {
  Cadence cadence = Cadence::every_chunk;
  Precision precision = Precision::int8;
  Instructions instructions;
  Bytes weights;         ///< Broadcast for one tile, over all passes and chunks.
  int64_t kernel = 0;    ///< Kernels are numbered in the order in which they run.
  double outputs = 0;    ///< That each PE finishes in it.
  int64_t channels = 0;  ///< Of its kernel on this core, in the stage that finishes them.

  IssueCycles issue_cycles(const Parameters& chip) const {
    IssueCycles cycles = gpnpu::issue_cycles(instructions, precision, chip);
    cycles.compute += chip.loop_cycles;
    return cycles;
  }
};

/// A buffer in every PE's LRM, live from one operator of its region to another.
struct LrmBuffer {
  Span span;
  int64_t first = 0;
  int64_t last = 0;
};

enum class WeightSource {
  fetched_once,      ///< A pass's weights stay in the OCM for all its tiles.
  fetched_per_tile,  ///< They are larger than the OCM's room for them.
  resident,          ///< They stay in the OCM between frames.
};

/// Marks a branch: neighbouring regions with the same `id`, which run in a loop, once for each
/// slice of their samples, so that their tensors fit the OCM.
struct BranchMark {
  int64_t id = -1;
  int64_t slices = 1;
};

/// Operators that run together, tile by tile, with their intermediate results in LRM.
struct Region {
  Tiles tiles;
  Loops loops;
  Buffering buffering;
  BranchMark branch;
  bool holds_weights = false;  ///< In the OCM, from its branch's first slice to the last.
  std::vector<Transfer> loads;
  std::vector<Stage> stages;
  std::vector<Stage> leftover_stages;
  std::vector<Transfer> broadcasts;
  std::vector<Transfer> stores;
  std::vector<LrmBuffer> lrm;
  std::vector<Stream> streams;

  Bytes weights;
  Bytes saved_weights;  ///< What compression takes off them in DDR.
  WeightSource weight_source = WeightSource::fetched_once;
  Span resident_weights;
  Bytes ocm_in_use;
  Bytes lrm_in_use;
  Bytes spilled;  ///< Intermediate results that one run of it writes to DDR.
  Bytes carried;  ///< Results of earlier regions that the OCM holds when it begins.

  /// How many cores of the team, from the first on, use the same weights. The first fetches them
  /// and passes them on over the link.
  int64_t weight_sharers = 1;
  /// Barriers with the team. With `waits`, the region starts only once every other core has
  /// signalled as often as this one. With `signals`, the core signals when the region has stored
  /// everything.
  bool waits = false;
  bool signals = false;

  /// This core has no share of it.
  bool is_idle() const { return stages.empty(); }
  /// How often the weights are fetched in one run of the graph.
  int64_t weight_fetches() const { return holds_weights ? 1 : branch.slices; }
  /// The bytes that one of the `weight_fetches` reads.
  Bytes fetched_weights() const {
    if (weight_source == WeightSource::resident) return Bytes();
    return weight_source == WeightSource::fetched_once ? weights : weights * loops.tiles;
  }
  /// The size in DDR of whole fetches of the weights.
  Bytes in_ddr(Bytes fetched) const {
    return saved_weights.zero() ? fetched
                                : fetched - saved_weights * (fetched.count() / weights.count());
  }
};

/// The end of the branch that begins with region `first`.
inline size_t end_of_branch(const std::vector<Region>& regions, size_t first) {
  size_t end = first;
  while (end < regions.size() && regions[end].branch.id == regions[first].branch.id) ++end;
  return end;
}

/// What one core runs.
struct Program {
  std::vector<Region> regions;
  std::vector<RegionLabel> labels;
  /// The regions run this often, each time on another part of the batch.
  int64_t repeats = 1;
  /// All regions' weights in order. They are fetched ahead as far as its buffer allows.
  Stream weights;
  /// The weights' buffer holds all of them, so later repeats fetch nothing.
  bool weights_stay = false;
  Span rings;     ///< The part of the OCM that the running region's streams share.
  Span resident;  ///< The part that holds weights from one job to the next.

  std::vector<int64_t> absorbed_nodes;  ///< Nodes that need no instruction.
  Bytes ocm_peak;
  Bytes ddr_size;  ///< The address space that one job uses.
  /// Where a frame is split, the programs of the team's other cores. They have the same regions,
  /// each with its own share of them.
  std::vector<Program> partners;

  int64_t team_size() const { return 1 + count_of(partners); }
  const Program& of_rank(int64_t rank) const { return rank == 0 ? *this : partners[rank - 1]; }
  Program& of_rank(int64_t rank) { return rank == 0 ? *this : partners[rank - 1]; }

  /// The steps of all its regions' loops, in one job.
  double steps() const {
    double all = 0;
    for (const Region& region : regions) all += real(region.loops.steps()) * real(runs_of(region));
    return all;
  }
  Bookmark end() const { return {repeats, 0}; }
  /// The end of the regions that run together from `first` on: it alone, or its sliced branch.
  size_t end_of_run(size_t first) const {
    return regions[first].branch.slices > 1 ? end_of_branch(regions, first) : first + 1;
  }
  /// The next place to stop.
  Bookmark after(Bookmark at) const {
    const size_t next = end_of_run(at.region);
    return next < regions.size() ? Bookmark{at.repeat, next} : Bookmark{at.repeat + 1, 0};
  }
  /// How often a region runs in one batch.
  int64_t runs_of(const Region& region) const { return repeats * region.branch.slices; }
  Bytes weight_traffic(const Region& region) const {
    return region.fetched_weights() * region.weight_fetches() * (weights_stay ? 1 : repeats);
  }
  Bytes weights_from_ddr(const Region& region) const {
    return region.in_ddr(weight_traffic(region));
  }
};

}  // namespace npusim::gpnpu
