#include "machines/gpnpu/compiler/memory/addresses.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "machines/gpnpu/compiler/memory/ddr_runs.hpp"
#include "machines/gpnpu/compiler/multicore/link_traffic.hpp"

namespace npusim::gpnpu {
namespace {

constexpr Bytes kSmallestRing(512);

Bytes sum_of(const std::vector<RemoteBytes>& sources) {
  Bytes sum;
  for (const RemoteBytes& source : sources) sum += source.bytes;
  return sum;
}

/// Hands out addresses in DDR and in the OCM, region by region. All cores get the same layout.
class MemoryAssigner {
 public:
  MemoryAssigner(const Conditions& conditions, const TensorPlacement& placement, Program& program)
      : conditions_(conditions),
        placement_(placement),
        program_(program),
        cores_(mapped(sequence<int64_t>(0, program.team_size()),
                      [&](int64_t rank) { return &program.of_rank(rank); })),
        in_ddr_(conditions.graph.pieces.size()),
        arrivals_(conditions.graph.pieces.size()) {}

  void assign() {
    rings_ = {placement_.high_water, ring_space()};
    const Bytes weights =
        assign_weights({rings_.end(), conditions_.chip.working_ocm() - rings_.end()});
    for (size_t index = 0; index < program_.regions.size(); ++index) {
      for (int64_t rank = 0; rank < count_of(cores_); ++rank) {
        Region& region = cores_[rank]->regions[index];
        region.ocm_in_use = placement_.live[index] + assign_transfers(rank, index) + weights +
                            conditions_.chip.kept.size;
        region.carried = placement_.carried[index];
        program_.ocm_peak = std::max(program_.ocm_peak, region.ocm_in_use);
      }
    }
    for (Program* core : cores_) {
      core->rings = rings_;
      core->ddr_size = program_.ddr_size;
    }
  }

 private:
  /// The region that fetches an input, and the last core that has done so in it.
  struct Arrival {
    size_t region = 0;
    int64_t rank = 0;
  };

  Span allocate_ddr(Bytes size) {
    const Span span{program_.ddr_size, std::max(size, conditions_.chip.ddr_burst)};
    program_.ddr_size += aligned(span.size);
    return span;
  }

  /// The part of its tensor that a core's transfer goes through.
  Span ddr_span(const Transfer& transfer, int64_t rank) {
    Span& whole = in_ddr_[transfer.piece];
    if (whole.size.zero())
      whole = allocate_ddr(conditions_.graph.pieces[transfer.piece].bytes_for(conditions_.frames));
    const Bytes size =
        std::min(std::max(aligned(part_of(whole.size, transfer.share)), conditions_.chip.ddr_burst),
                 whole.size);
    return {whole.address + std::min(size * rank, whole.size - size), size};
  }

  /// What the rings of the most demanding region need.
  Bytes ring_space() const {
    Bytes most;
    for (const Program* core : cores_) {
      for (const Region& region : core->regions) {
        Bytes streamed;
        for_each_transfer(region, [&](const Transfer& transfer, bool) {
          if (conditions_.in_ddr[transfer.piece]) streamed += transfer.bytes;
          if (!transfer.remote.empty()) streamed += sum_of(sources_of(transfer, region));
        });
        most = std::max(most, streamed);
      }
    }
    return std::min(most, ring_budget(conditions_.chip));
  }

  std::vector<RemoteBytes> sources_of(const Transfer& transfer, const Region& region) const {
    const double once = sum_of(transfer.remote).real();
    const double times =
        gathered_bytes(once, transfer.reads, ring_share(conditions_, region)) / once;
    return mapped(transfer.remote, [&](const RemoteBytes& source) {
      return RemoteBytes{source.rank, part_of(source.bytes, times)};
    });
  }

  /// Keeps whole regions' weights between frames, and leaves the others room for a pass and to
  /// prefetch.
  void keep_weights(Span& room) {
    Bytes total;
    for (const Region& region : program_.regions) total += region.weights;
    Bytes largest_pass;
    for (const Program* core : cores_) {
      for (const Region& region : core->regions) {
        if (region.weight_source == WeightSource::fetched_once && region.loops.tiles > 1)
          largest_pass =
              std::max(largest_pass, region.weights / region.loops.passes + Bytes(kAlignment));
      }
    }
    const Bytes reserve = total <= room.size ? Bytes() : std::max(largest_pass, room.size / 8);
    for (size_t index = 0; index < program_.regions.size(); ++index) {
      const Bytes largest = program_.regions[index].weights;
      if (largest.zero() || largest + reserve > room.size) continue;
      for (Program* core : cores_) {
        Region& region = core->regions[index];
        region.weight_source = WeightSource::resident;
        region.resident_weights = {room.address, region.weights};
      }
      room = {room.address + largest, room.size - largest};
    }
  }

  static void mark_compressed_weights(Program& core) {
    Stream::Mark end;
    for (const Region& region : core.regions) {
      const Bytes fetched = region.fetched_weights() * region.weight_fetches();
      end = {end.position + fetched.count(), end.in_ddr + region.in_ddr(fetched).count()};
      if (!fetched.zero()) core.weights.compressed.push_back(end);
    }
    if (end.in_ddr == end.position) core.weights.compressed.clear();
  }

  /// Places the weights within `whole`, and gives the bytes of OCM that they take.
  Bytes assign_weights(const Span whole) {
    Span room = whole;
    if (conditions_.chip.resident_weights) keep_weights(room);
    const std::vector<Bytes> fetched = mapped(cores_, [&](Program* core) {
      hold_branch_weights(core->regions, room.size);
      Bytes sum;
      for (const Region& region : core->regions)
        sum += region.fetched_weights() * region.weight_fetches();
      return sum;
    });
    const Bytes most = *std::max_element(fetched.begin(), fetched.end());
    if (most > room.size && room.size < kSmallestRing) refuse();
    for (size_t rank = 0; rank < cores_.size(); ++rank) {
      Program& core = *cores_[rank];
      Bytes distinct;
      for (const Region& region : core.regions) {
        if (region.weight_source != WeightSource::resident) distinct += region.weights;
      }
      core.resident = {whole.address, room.address - whole.address};
      core.weights_stay = most <= room.size;
      core.weights = {false,
                      allocate_ddr(distinct),
                      {room.address, std::min(most, room.size)},
                      fetched[rank] * (core.weights_stay ? 1 : core.repeats)};
      core.weights.runs_ahead = true;
      mark_compressed_weights(core);
    }
    return program_.weights.buffer.end() - whole.address;
  }

  [[noreturn]] void refuse() const {
    cannot_run("",
               fmt::format(
                   "an OCM of {} has no room for the buffers that stream this workload through DDR",
                   to_text(conditions_.chip.ocm)),
               "enlarge ocm.size");
  }

  /// An input with a place in the OCM is fetched by the first transfer that reads it, on each core
  /// of that region.
  bool fetches_input(PieceId piece, int64_t rank, size_t region) {
    std::optional<Arrival>& arrival = arrivals_[piece];
    if (!conditions_.graph.pieces[piece].arrives() ||
        (arrival && (arrival->region != region || arrival->rank == rank)))
      return false;
    arrival = {region, rank};
    return true;
  }

  /// Places the transfers of one region on one core, and gives the bytes of OCM that its rings
  /// take.
  Bytes assign_transfers(int64_t rank, size_t index) {
    Region& region = cores_[rank]->regions[index];
    std::vector<Transfer*> in_rings;
    for_each_transfer(region, [&](Transfer& transfer, bool writes) {
      const Piece& piece = conditions_.graph.pieces[transfer.piece];
      const auto add_ddr_stream = [&](Bytes bytes) -> Stream& {
        transfer.stream = count_of(region.streams);
        return region.streams.emplace_back(
            Stream{writes, ddr_span(transfer, rank), transfer.ocm, bytes,
                   piece.float_input && !conditions_.chip.io_overlap});
      };
      const std::optional<Span>& placed = placement_.spans[transfer.piece];
      if (!placed) {
        transfer.sweeps = 1;
        if (writes && piece.home == Piece::Home::on_chip) region.spilled += transfer.bytes;
        const DdrWalk walk = walk_of(transfer, ring_share(conditions_, region), conditions_.chip);
        Stream& stream = add_ddr_stream(transfer.bytes);
        stream.strides = walk.strides;
        stream.strip = walk.strip;
        return in_rings.push_back(&transfer);
      }
      transfer.ocm = *placed;
      if (!transfer.remote.empty()) {
        add_link_stream(transfer, region);
        return in_rings.push_back(&transfer);
      }
      // The DMA repeats the elements of a small tensor without reading them again.
      transfer.bytes =
          std::min(transfer.bytes, placed->size * region.loops.occurrences(transfer.cadence));
      if (fetches_input(transfer.piece, rank, index))
        add_ddr_stream(part_of(piece.bytes_at_once(conditions_.frames), transfer.share));
    });
    return assign_rings(region, in_rings);
  }

  void add_link_stream(Transfer& transfer, Region& region) const {
    transfer.stream = count_of(region.streams);
    Stream& stream = region.streams.emplace_back();
    stream.far = transfer.ocm;
    stream.sources = sources_of(transfer, region);
    stream.bytes = sum_of(stream.sources);
    if (stream.bytes > ring_share(conditions_, region)) transfer.sweeps = 1;
  }

  /// Each ring gets its minimum size, and a share of the remaining space in proportion to its
  /// traffic.
  Bytes assign_rings(Region& region, const std::vector<Transfer*>& in_rings) {
    const Bytes equal_share = ring_share(conditions_, region);
    const auto floor_of = [&](const Stream& stream) {
      if (stream.crosses_link() && stream.bytes <= equal_share) return stream.bytes;
      return std::min(stream.bytes, std::max(kSmallestRing, Bytes(2 * stream.strip)));
    };
    Bytes least;
    Bytes traffic;
    for (const Transfer* transfer : in_rings) {
      const Stream& stream = region.streams[transfer->stream];
      least += floor_of(stream);
      traffic += stream.bytes - floor_of(stream);
    }
    if (least > rings_.size) refuse();
    const int64_t spare = std::min(rings_.size - least, traffic).count();
    Bytes address = rings_.address;
    for (Transfer* transfer : in_rings) {
      Stream& stream = region.streams[transfer->stream];
      const Bytes floor = floor_of(stream);
      const Bytes extra(
          spare == 0 ? 0 : scaled(spare, (stream.bytes - floor).count(), traffic.count()));
      stream.buffer = {address, floor + extra};
      // A transfer that gathers from other cores keeps its tensor's addresses, unless the ring is
      // larger.
      if (!stream.crosses_link() || stream.buffer.size > transfer->ocm.size)
        transfer->ocm = stream.buffer;
      address = stream.buffer.end();
    }
    return address - rings_.address;
  }

  const Conditions& conditions_;
  const TensorPlacement& placement_;
  Program& program_;
  std::vector<Program*> cores_;
  Span rings_;
  std::vector<Span> in_ddr_;
  std::vector<std::optional<Arrival>> arrivals_;
};

}  // namespace

void assign_memory(const Conditions& conditions, const TensorPlacement& placement,
                   Program& program) {
  MemoryAssigner(conditions, placement, program).assign();
}

}  // namespace npusim::gpnpu
