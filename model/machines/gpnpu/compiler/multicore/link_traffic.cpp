#include "machines/gpnpu/compiler/multicore/link_traffic.hpp"

#include "machines/gpnpu/compiler/memory/ocm_plan.hpp"

namespace npusim::gpnpu {
namespace {

/// A smaller overlap is only rounding error, between two intervals that just touch.
constexpr double kLeastBytes = 0.01;

/// Of the whole tensor, the share that lies in `wanted` and on core `rank`.
double share_held(const Need& need, const Split& reader, Interval wanted, const Split& holder,
                  int64_t rank) {
  if (rank >= holder.ways) return 0;
  const Interval held = holder.interval_of(rank);
  return need.is_aligned && holder.axis == reader.axis ? wanted.overlap(held)
                                                       : wanted.length() * held.length();
}

}  // namespace

std::vector<RemoteBytes> remote_bytes(const Need& need, const Split& reader, int64_t rank,
                                      const Split& holder) {
  std::vector<RemoteBytes> sources;
  for (int64_t other = 0; other < holder.ways; ++other) {
    const double bytes =
        need.bytes * share_held(need, reader, need.of(reader, rank), holder, other);
    if (other != rank && bytes > kLeastBytes)
      sources.push_back({other, Bytes(ceil_to_int(bytes - kLeastBytes))});
  }
  return sources;
}

double all_remote_bytes(const Need& need, const Split& reader, const Split& holder) {
  double share = 0;
  for (int64_t rank = 0; rank < reader.ways; ++rank) {
    const Interval wanted = need.of(reader, rank);
    share += wanted.length() - share_held(need, reader, wanted, holder, rank);
  }
  return need.bytes * share > kLeastBytes ? need.bytes * share : 0;
}

LinkUse::LinkUse(const ShareCutter& cutter, const Share& share, const Split& split,
                 const Region& region)
    : split_(split), steps_(region.loops.steps()) {
  const std::vector<Need> needs = cutter.needs_of(share, split);
  const KernelGraph& graph = share.conditions.graph;
  for_each_read_of_earlier(region, graph, share.group.first, [&](const Transfer& transfer) {
    const Need& need = needs[transfer.load];
    const Piece& piece = graph.pieces[need.piece];
    const bool through_ddr = share.conditions.in_ddr[need.piece];
    if (through_ddr && piece.producer == kNoKernel) return;
    reads_.push_back({need, holder_of(piece),
                      transfer.bytes.real() / (need.bytes * need.of(split, 0).length()),
                      through_ddr});
  });
  ring_ = ring_budget(share.conditions.chip) / std::max<int64_t>(count_of(reads_), 1);
  if (split.shares_weights() && region.weight_source != WeightSource::fetched_per_tile)
    shared_weights_ = region.weights;
}

double LinkUse::cycles_with(double cycles, LinkSpeed link, double gathered, bool meets) const {
  const double gathering = gathered / link.bytes_per_cycle;
  // Three latencies are exposed: a barrier before, one after, and the first request. Of the
  // gathering, only the first step's part cannot overlap the array's work.
  const double exposed =
      (meets ? 3 * link.latency : 0) + std::min(gathering, cycles) / real(steps_);
  return std::max(cycles, gathering + shared_weights_.real() / link.bytes_per_cycle) + exposed;
}

}  // namespace npusim::gpnpu
