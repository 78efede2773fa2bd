// What a split region moves over the link, and a guess at the time that this takes.
#pragma once

#include "machines/gpnpu/compiler/multicore/split.hpp"

namespace npusim::gpnpu {

/// What core `rank` of a region that is split as `reader` needs from other cores, where the tensor
/// lies as `holder` left it.
std::vector<RemoteBytes> remote_bytes(const Need& need, const Split& reader, int64_t rank,
                                      const Split& holder);
/// The same, summed over all cores of the region.
double all_remote_bytes(const Need& need, const Split& reader, const Split& holder);

/// What one core gathers is fetched once where it fits the `room` of its ring. Otherwise it is
/// fetched again each time that the array reads it, which is `reads` times.
inline double gathered_bytes(double bytes, double reads, Bytes room) {
  return bytes <= room.real() ? bytes : bytes * std::max(reads, 1.0);
}

struct LinkSpeed {
  double bytes_per_cycle = 1;
  double latency = 0;  ///< In cycles.

  /// A long latency also limits the rate, as a DMA has only so much in flight.
  static LinkSpeed of(const Parameters& chip) {
    const double latency = chip.link_latency * chip.clock.real();
    const double in_flight = chip.ddr_burst.real() * real(chip.ddr_outstanding);
    return {std::min(chip.link_bytes_per_cycle(), in_flight / std::max(latency, 1.0)), latency};
  }
};

/// Split plans are made for these links, the fastest first, and never for the chip's own. Trial
/// runs then pick from the same plans on any link, so a slower link cannot stumble on a better
/// plan.
constexpr LinkSpeed kReferenceLinks[] = {{1024, 64}, {128, 64},   {32, 128},  {8, 256},
                                         {2, 512},   {128, 2048}, {32, 16384}};

/// A region's use of the link, wherever its operands lie.
class LinkUse {
 public:
  /// `region` is the first core's, built from `share`.
  LinkUse(const ShareCutter& cutter, const Share& share, const Split& split, const Region& region);

  /// The region's `cycles` with its waits for the link. `split_of(kernel)` gives the split of an
  /// earlier kernel.
  template <typename SplitOf>
  double cycles_with(double cycles, LinkSpeed link, SplitOf split_of) const {
    double gathered = 0;
    bool meets = false;
    for (const Read& read : reads_) {
      const double bytes = all_remote_bytes(read.need, split_, split_of(read.holder));
      meets = meets || bytes > 0;
      if (!read.through_ddr)
        gathered +=
            gathered_bytes(bytes / real(split_.ways), read.times, ring_) * real(split_.ways);
    }
    return cycles_with(cycles, link, gathered, meets);
  }

 private:
  struct Read {
    Need need;
    int64_t holder = 0;
    double times = 1;
    bool through_ddr = false;
  };

  double cycles_with(double cycles, LinkSpeed link, double gathered, bool meets) const;

  Split split_;
  std::vector<Read> reads_;  ///< Of what earlier regions left.
  Bytes ring_;
  int64_t steps_;
  Bytes shared_weights_;
};

/// Calls `visit(transfer)` for each of a region's transfers that reads what an earlier region left
/// on the chip or in DDR. `first` is its first kernel.
template <typename AnyRegion, typename Visit>
void for_each_read_of_earlier(AnyRegion& region, const KernelGraph& graph, int64_t first,
                              Visit visit) {
  for (auto* transfers : {&region.loads, &region.broadcasts}) {
    for (auto& transfer : *transfers) {
      const Piece& piece = graph.pieces[transfer.piece];
      if (piece.home != Piece::Home::constant && holder_of(piece) < first) visit(transfer);
    }
  }
}

}  // namespace npusim::gpnpu
