// Buffers fit and do not overlap, and each read finds its tensor where it was last written.
#include <map>

#include "graph/state.hpp"
#include "machines/gpnpu/program/verify/audit.hpp"

namespace npusim::gpnpu {
namespace {

void verify_lrm(const Audit& audit, const Site& site, const Region& region) {
  const Span usable{audit.chip.reserved_lrm, audit.chip.lrm - audit.chip.reserved_lrm};
  for (auto buffer = region.lrm.begin(); buffer != region.lrm.end(); ++buffer) {
    const Span& span = buffer->span;
    audit.require(lies_in(span, usable), site, "LRM",
                  "a buffer lies from {} to {}, outside {} to {}", span.address.count(),
                  span.end().count(), usable.address.count(), usable.end().count());
    for (auto other = region.lrm.begin(); other != buffer; ++other) {
      const bool live_together = buffer->first <= other->last && other->first <= buffer->last;
      audit.require(!live_together || !spans_overlap(span, other->span), site, "LRM",
                    "two live buffers overlap at {}",
                    std::max(span.address, other->span.address).count());
    }
  }
  // The first buffers are those of the loads, and then those of the stores.
  size_t next = 0;
  for (const auto& [transfers, buffers] : {std::pair(&region.loads, region.buffering.loads),
                                           std::pair(&region.stores, region.buffering.stores)}) {
    for (const Transfer& transfer : *transfers) {
      const double needed =
          transfer.copy_bytes * real(std::min(buffers, region.loops.occurrences(transfer.cadence)));
      audit.require(next < region.lrm.size() && lies_in(transfer.lrm, region.lrm[next++].span) &&
                        ceil_to_int(needed) <= transfer.lrm.size.count(),
                    site, "LRM", "a transfer has no buffer for its {:.0f} bytes", needed);
    }
  }
}

void verify_parts_of_ocm(const Audit& audit, int64_t rank) {
  const Program& core = audit.program.of_rank(rank);
  const std::vector<Span> parts{core.rings, core.resident, core.weights.buffer};
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    const auto is_apart = [&](const Span& other) { return !spans_overlap(*part, other); };
    audit.require(lies_in(*part, {Bytes(), audit.chip.working_ocm()}) &&
                      std::all_of(parts.begin(), part, is_apart),
                  {rank}, "OCM", "its rings and its weights overlap, or do not fit {} bytes",
                  audit.chip.working_ocm().count());
  }
}

void verify_rings(const Audit& audit, const Site& site, const Region& region) {
  for (auto stream = region.streams.begin(); stream != region.streams.end(); ++stream) {
    const auto is_apart = [&](const Stream& other) {
      return !spans_overlap(stream->buffer, other.buffer);
    };
    audit.require(
        !stream->buffer.size.zero() && std::all_of(region.streams.begin(), stream, is_apart), site,
        "OCM", "a stream has no buffer of its own at {}", stream->buffer.address.count());
  }
}

/// Follows what the OCM and DDR hold, from region to region. The cores of a team hold their shares
/// of a tensor at the same addresses.
class Contents {
 public:
  explicit Contents(const Audit& audit) : audit_(audit) {}

  void follow() {
    const Program& program = audit_.program;
    for (size_t first = 0, end = 0; first < program.regions.size(); first = end) {
      end = program.end_of_run(first);
      overwritten_.clear();
      // A second slice shows what a branch does to the results of its first.
      for (int64_t slice = 0; slice < std::min<int64_t>(program.regions[first].branch.slices, 2);
           ++slice) {
        for (size_t index = first; index < end; ++index) follow_region(index);
      }
      for (const int64_t piece : overwritten_) in_ocm_.erase(piece);
    }
    require_apart_in_ddr();
  }

 private:
  struct InDdr {
    Span span;
    Site site;
  };

  /// A region's transfers run side by side, so its reads must survive all its writes.
  void follow_region(size_t index) {
    audit_.for_each_share(
        index, [&](const Site& site, const Region& region, const RegionLabel& label) {
          for (const Transfer& store : region.stores) write(site, region, label, store);
          for_each_read(region, [&](const Transfer& read) { fetch(site, region, label, read); });
        });
    audit_.for_each_share(index,
                          [&](const Site& site, const Region& region, const RegionLabel& label) {
                            const auto check = [&](const Transfer& transfer) {
                              require_present(site, region, label, transfer);
                            };
                            for_each_read(region, check);
                            for (const Transfer& store : region.stores) check(store);
                          });
  }

  static const Stream* stream_of(const Region& region, const Transfer& transfer) {
    return transfer.stream == kNoStream ? nullptr : &region.streams[transfer.stream];
  }
  bool flows_through_ddr(const Stream* stream) const {
    return stream != nullptr && !stream->crosses_link() &&
           lies_in(stream->buffer, audit_.program.rings);
  }
  bool is_kept(const Span& span) const { return span.address >= audit_.chip.working_ocm(); }

  void write(const Site& site, const Region& region, const RegionLabel& label,
             const Transfer& store) {
    const Stream* stream = stream_of(region, store);
    if (flows_through_ddr(stream)) {
      audit_.require(stream->writes, site, "contents", "a store's stream does not write");
      return put_in_ddr(site, store.piece, stream->far);
    }
    if (is_kept(store.ocm)) return;
    audit_.require(!external_of(label, store), site, "results", "an output stays in the OCM");
    // Where only a recurrence's last state is wanted, each step overwrites the one before.
    const Bytes rounding(2 * store.edge.element_bytes);
    audit_.require(label.is_recurrence ||
                       store.bytes <= store.ocm.size * audit_.program.team_size() + rounding,
                   site, "OCM", "it stores {} bytes in a buffer of {}", store.bytes.count(),
                   store.ocm.size.count());
    put_in_ocm(site, store.piece, store.ocm);
  }

  /// The graph's inputs and constants are in DDR from the start.
  void fetch(const Site& site, const Region& region, const RegionLabel& label,
             const Transfer& read) {
    const Stream* stream = stream_of(region, read);
    if (stream == nullptr || stream->crosses_link()) return;
    audit_.require(!stream->writes, site, "contents", "a load's stream does not read");
    const std::optional<TensorId> tensor = external_of(label, read);
    if (tensor && audit_.graph.tensor(*tensor).producer == kNoNode)
      put_in_ddr(site, read.piece, stream->far);
    if (!flows_through_ddr(stream)) put_in_ocm(site, read.piece, stream->buffer);
  }

  void put_in_ddr(const Site& site, int64_t piece, const Span& span) {
    Span& whole = in_ddr_.try_emplace(piece, InDdr{span, site}).first->second.span;
    const Bytes begin = std::min(whole.address, span.address);
    whole = {begin, std::max(whole.end(), span.end()) - begin};
  }

  void put_in_ocm(const Site& site, int64_t piece, const Span& span) {
    const Program& core = audit_.program.of_rank(site.rank);
    audit_.require(!span.size.zero() && lies_in(span, {Bytes(), audit_.chip.working_ocm()}) &&
                       !spans_overlap(span, core.rings) && !spans_overlap(span, core.resident) &&
                       !spans_overlap(span, core.weights.buffer),
                   site, "OCM", "a tensor from {} to {} lies outside the room for tensors",
                   span.address.count(), span.end().count());
    for (auto held = in_ocm_.begin(); held != in_ocm_.end();) {
      const bool is_lost = held->first != piece && spans_overlap(held->second, span);
      if (is_lost) overwritten_.push_back(held->first);
      held = is_lost ? in_ocm_.erase(held) : std::next(held);
    }
    in_ocm_[piece] = span;
  }

  void require_present(const Site& site, const Region& region, const RegionLabel& label,
                       const Transfer& transfer) const {
    const Stream* stream = stream_of(region, transfer);
    const bool gathers = stream != nullptr && stream->crosses_link();
    if (stream != nullptr && !gathers) {
      const auto stored = in_ddr_.find(transfer.piece);
      // Cores cut a tensor at other places when they read it than when they wrote it.
      audit_.require(stored != in_ddr_.end() && (audit_.program.team_size() > 1 ||
                                                 lies_in(stream->far, stored->second.span)),
                     site, "contents", "it reads DDR at {}, where its tensor was not written",
                     stream->far.address.count());
      audit_.require(lies_in(transfer.ocm, stream->buffer), site, "contents",
                     "a transfer misses its stream's buffer");
    }
    if (flows_through_ddr(stream)) {
      return audit_.require(stream->bytes >= transfer.bytes, site, "contents",
                            "a stream carries {} of its transfer's {} bytes", stream->bytes.count(),
                            transfer.bytes.count());
    }
    audit_.require(!gathers || lies_in(stream->buffer, audit_.program.rings), site, "OCM",
                   "bytes from other cores arrive outside the rings");
    const Span& place = gathers ? stream->far : transfer.ocm;
    if (is_kept(place)) return require_keepable(site, external_of(label, transfer), place);
    const auto held = in_ocm_.find(transfer.piece);
    audit_.require(
        held != in_ocm_.end() && lies_in(place, held->second), site, "contents",
        "the tensor that it needs at {} in the OCM was not written there, or is overwritten",
        place.address.count());
  }

  void require_keepable(const Site& site, std::optional<TensorId> id, const Span& place) const {
    const KeptMemory& kept = audit_.chip.kept;
    const Tensor* tensor = id ? &audit_.graph.tensor(*id) : nullptr;
    const bool may_stay =
        tensor != nullptr &&
        (tensor->is_state
             ? (is_recurrent_state(audit_.graph, *id) ? kept.holds_recurrent_state
                                                      : kept.holds_caches)
             : tensor->is_handed_on && Bytes(tensor->type.elements()) <= kept.largest_handed_on);
    audit_.require(may_stay && place.end() <= audit_.chip.ocm, site, "OCM",
                   "a tensor at {} is none that the kept memory holds", place.address.count());
  }

  void require_apart_in_ddr() const {
    std::multimap<Bytes, const InDdr*> by_address;
    for (const auto& [piece, stored] : in_ddr_) by_address.emplace(stored.span.address, &stored);
    Bytes end;
    for (const auto& [address, stored] : by_address) {
      audit_.require(address >= end, stored->site, "contents", "two tensors overlap in DDR at {}",
                     address.count());
      end = stored->span.end();
    }
  }

  const Audit& audit_;
  std::map<int64_t, Span> in_ocm_;
  std::map<int64_t, InDdr> in_ddr_;
  std::vector<int64_t> overwritten_;  ///< In the running region or branch.
};

}  // namespace

void verify_buffers(const Audit& audit) {
  for (int64_t rank = 0; rank < audit.program.team_size(); ++rank) verify_parts_of_ocm(audit, rank);
  audit.for_each_region([&](const Site& site, const Region& region, const RegionLabel&) {
    verify_lrm(audit, site, region);
    verify_rings(audit, site, region);
  });
}

void verify_contents(const Audit& audit) { Contents(audit).follow(); }

}  // namespace npusim::gpnpu
