#include "machines/gpnpu/compiler/ocm_plan.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "machines/gpnpu/compiler/ddr_runs.hpp"

namespace npusim::gpnpu {
namespace {

using Home = Piece::Home;

constexpr int64_t kAlignment = 64;
constexpr Bytes kSmallestRing(512);

Bytes aligned(Bytes size) { return Bytes(round_up(size.count(), kAlignment)); }

/// Calls `visit(transfer, writes)`.
template <typename AnyRegion, typename Visit>
void for_each_transfer(AnyRegion& region, Visit visit) {
  for (auto& transfer : region.loads) visit(transfer, false);
  for (auto& transfer : region.broadcasts) visit(transfer, false);
  for (auto& transfer : region.stores) visit(transfer, true);
}

struct Lifetime {
  PieceId piece = 0;
  Bytes size;
  int64_t first = -1;
  int64_t last = -1;
  double traffic = 0;

  double saving() const { return traffic / (size.real() * real(last - first + 1)); }
};

std::vector<Lifetime> lifetimes_of(const Conditions& conditions,
                                   const std::vector<Region>& regions) {
  std::vector<Lifetime> all(conditions.graph.pieces.size());
  for (int64_t index = 0; index < count_of(regions); ++index) {
    for_each_transfer(regions[index], [&](const Transfer& transfer, bool) {
      const Piece& piece = conditions.graph.pieces[transfer.piece];
      if (piece.home == Home::constant || piece.home == Home::output) return;
      Lifetime& life = all[transfer.piece];
      if (life.first < 0)
        life = {transfer.piece, aligned(piece.bytes_for(conditions.frames)), index, index, 0};
      life.last = index;
      life.traffic += transfer.bytes.real() * real(regions[index].branch.slices);
    });
  }
  // What outlives a run of a branch must last through all of them.
  for (size_t first = 0, end = 0; first < regions.size(); first = end) {
    end = end_of_branch(regions, first);
    if (regions[first].branch.slices == 1) continue;
    const auto begins = static_cast<int64_t>(first);
    const auto ends = static_cast<int64_t>(end) - 1;
    for (Lifetime& life : all) {
      if (life.first < begins && life.last >= begins) life.last = std::max(life.last, ends);
      if (life.last > ends && life.first <= ends) life.first = std::min(life.first, begins);
    }
  }
  // An input that is only sampled, such as a table, is not worth fetching whole.
  const auto is_idle = [&](const Lifetime& life) {
    const Piece& piece = conditions.graph.pieces[life.piece];
    return life.first < 0 || (piece.home == Home::input && 8 * life.traffic < life.size.real() &&
                              life.size > Bytes(kMiB));
  };
  all.erase(std::remove_if(all.begin(), all.end(), is_idle), all.end());
  return all;
}

TensorPlacement place_in_order(const Conditions& conditions, const std::vector<Lifetime>& lifetimes,
                               int64_t regions, Bytes capacity) {
  TensorPlacement placement;
  placement.spans.resize(conditions.graph.pieces.size());
  SpaceAllocator allocator(regions, capacity);
  for (const Lifetime& life : lifetimes) {
    placement.spans[life.piece] = allocator.place(life.size, life.first, life.last);
    placement.complete = placement.complete && placement.spans[life.piece];
  }
  placement.live = mapped(sequence<int64_t>(0, regions),
                          [&](int64_t region) { return allocator.live_bytes(region); });
  placement.high_water = allocator.high_water();
  return placement;
}

/// Hands out addresses in DDR and in the OCM, region by region.
class MemoryAssigner {
 public:
  MemoryAssigner(const Conditions& conditions, const TensorPlacement& placement, Program& program)
      : conditions_(conditions),
        placement_(placement),
        program_(program),

        in_ddr_(conditions.graph.pieces.size()),
        fetched_(conditions.graph.pieces.size()) {}

  void assign() {
    program_.rings = {placement_.high_water, ring_space(conditions_, program_.regions)};
    const Bytes weights =
        assign_weights({program_.rings.end(), conditions_.chip.ocm - program_.rings.end()});
    for (size_t index = 0; index < program_.regions.size(); ++index) {
      const Bytes rings = assign_transfers(program_.regions[index]);
      program_.regions[index].ocm_in_use = placement_.live[index] + rings + weights;
      program_.ocm_peak = std::max(program_.ocm_peak, program_.regions[index].ocm_in_use);
    }
  }

 private:
  Span allocate_ddr(Bytes size) {
    const Span span{program_.ddr_size, std::max(size, conditions_.chip.ddr_burst)};
    program_.ddr_size += aligned(span.size);
    return span;
  }

  Span ddr_span(PieceId piece) {
    if (in_ddr_[piece].size.zero())
      in_ddr_[piece] = allocate_ddr(conditions_.graph.pieces[piece].bytes_for(conditions_.frames));
    return in_ddr_[piece];
  }

  /// Keeps whole regions' weights between frames, and leaves the others room for a pass and to
  /// prefetch.
  void keep_weights(Span& room) {
    Bytes total;
    Bytes largest_pass;
    for (const Region& region : program_.regions) {
      total += region.weights;
      const bool reused =
          region.weight_source == WeightSource::fetched_once && region.loops.tiles > 1;
      if (reused)
        largest_pass =
            std::max(largest_pass, region.weights / region.loops.passes + Bytes(kAlignment));
    }
    const Bytes reserve = total <= room.size ? Bytes() : std::max(largest_pass, room.size / 8);
    for (Region& region : program_.regions) {
      if (region.weights.zero() || region.weights + reserve > room.size) continue;
      region.weight_source = WeightSource::resident;
      region.resident_weights = {room.address, region.weights};
      room = {room.address + region.weights, room.size - region.weights};
    }
  }

  /// Gives the OCM that weights take in all.
  Bytes assign_weights(const Span whole) {
    Span room = whole;
    if (conditions_.chip.resident_weights) keep_weights(room);
    hold_branch_weights(program_.regions, room.size);
    Bytes distinct;
    Bytes fetched;
    for (const Region& region : program_.regions) {
      fetched += region.fetched_weights() * region.weight_fetches();
      if (region.weight_source != WeightSource::resident) distinct += region.weights;
    }
    if (fetched > room.size && room.size < kSmallestRing) refuse();
    program_.weights_stay = fetched <= room.size;
    program_.weights = {false,
                        allocate_ddr(distinct),
                        {room.address, std::min(fetched, room.size)},
                        program_.weights_stay ? fetched : fetched * program_.repeats};
    program_.weights.runs_ahead = true;
    return program_.weights.buffer.end() - whole.address;
  }

  [[noreturn]] void refuse() const {
    cannot_run("",
               fmt::format(
                   "an OCM of {} has no room for the buffers that stream this workload through DDR",
                   to_text(conditions_.chip.ocm)),
               "enlarge ocm.size");
  }

  /// Gives the OCM that its rings take.
  Bytes assign_transfers(Region& region) {
    std::vector<Transfer*> streamed;
    for_each_transfer(region, [&](Transfer& transfer, bool writes) {
      const Piece& piece = conditions_.graph.pieces[transfer.piece];
      const std::optional<Span>& placed = placement_.spans[transfer.piece];
      const bool arrives = placed && piece.home == Home::input && !fetched_[transfer.piece];
      if (placed) {
        transfer.ocm = *placed;
        // The DMA repeats the elements of a small tensor without reading them again.
        transfer.bytes =
            std::min(transfer.bytes, placed->size * region.loops.occurrences(transfer.cadence));
        if (!arrives) return;
        fetched_[transfer.piece] = true;
      } else {
        transfer.sweeps = 1;
        streamed.push_back(&transfer);
        if (writes && piece.home == Home::on_chip) region.spilled += transfer.bytes;
      }
      transfer.stream = count_of(region.streams);
      region.streams.push_back({writes, ddr_span(transfer.piece), transfer.ocm,
                                arrives ? piece.bytes_at_once(conditions_.frames) : transfer.bytes,
                                piece.float_input && !conditions_.chip.io_overlap});
    });
    return assign_rings(region, streamed);
  }

  /// Each ring gets the least, and a share of the rest by its traffic.
  Bytes assign_rings(Region& region, const std::vector<Transfer*>& streamed) {
    const auto floor_of = [&](const Transfer* transfer) {
      return std::min(transfer->bytes,
                      std::max(kSmallestRing, Bytes(2 * region.streams[transfer->stream].strip)));
    };
    Bytes least;
    Bytes traffic;
    for (const Transfer* transfer : streamed) {
      const DdrWalk walk = walk_of(*transfer, ring_share(conditions_, region), conditions_.chip);
      region.streams[transfer->stream].strides = walk.strides;
      region.streams[transfer->stream].strip = walk.strip;
      least += floor_of(transfer);
      traffic += transfer->bytes - floor_of(transfer);
    }
    if (least > program_.rings.size) refuse();
    const int64_t spare = std::min(program_.rings.size - least, traffic).count();
    Bytes address = program_.rings.address;
    for (Transfer* transfer : streamed) {
      const Bytes floor = floor_of(transfer);
      const Bytes extra(
          spare == 0 ? 0 : scaled(spare, (transfer->bytes - floor).count(), traffic.count()));
      transfer->ocm = region.streams[transfer->stream].buffer = {address, floor + extra};
      address = transfer->ocm.end();
    }
    return address - program_.rings.address;
  }

  const Conditions& conditions_;
  const TensorPlacement& placement_;
  Program& program_;

  std::vector<Span> in_ddr_;
  std::vector<bool> fetched_;
};

}  // namespace

TensorPlacement place_tensors(const Conditions& conditions, const std::vector<Region>& regions,
                              Bytes capacity) {
  std::vector<Lifetime> lifetimes = lifetimes_of(conditions, regions);
  // Largest first packs best, which is all that matters while everything fits.
  std::stable_sort(lifetimes.begin(), lifetimes.end(),
                   [](const auto& a, const auto& b) { return a.size > b.size; });
  TensorPlacement placement = place_in_order(conditions, lifetimes, count_of(regions), capacity);
  if (placement.complete) return placement;
  std::stable_sort(lifetimes.begin(), lifetimes.end(),
                   [](const auto& a, const auto& b) { return a.saving() > b.saving(); });
  return place_in_order(conditions, lifetimes, count_of(regions), capacity);
}

void hold_branch_weights(std::vector<Region>& regions, Bytes room) {
  for (size_t first = 0, end = 0; first < regions.size(); first = end) {
    end = end_of_branch(regions, first);
    Bytes weights;
    for (size_t i = first; i < end; ++i) weights += regions[i].fetched_weights();
    for (size_t i = first; i < end; ++i) regions[i].holds_weights = weights <= room;
  }
}

Bytes ring_budget(const Parameters& chip) { return std::min(chip.ocm / 4, Bytes(kMiB / 2)); }

Bytes ring_share(const Conditions& conditions, const Region& region) {
  int64_t rings = 0;
  for_each_transfer(region, [&](const Transfer& transfer, bool) {
    rings += conditions.in_ddr[transfer.piece] ? 1 : 0;
  });
  return ring_budget(conditions.chip) / std::max<int64_t>(rings, 1);
}

Bytes ring_space(const Conditions& conditions, const std::vector<Region>& regions) {
  Bytes most;
  for (const Region& region : regions) {
    Bytes streamed;
    for_each_transfer(region, [&](const Transfer& transfer, bool) {
      if (conditions.in_ddr[transfer.piece]) streamed += transfer.bytes;
    });
    most = std::max(most, streamed);
  }
  return std::min(most, ring_budget(conditions.chip));
}

void assign_memory(const Conditions& conditions, const TensorPlacement& placement,
                   Program& program) {
  MemoryAssigner(conditions, placement, program).assign();
}

}  // namespace npusim::gpnpu
