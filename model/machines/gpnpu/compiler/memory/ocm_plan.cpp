#include "machines/gpnpu/compiler/memory/ocm_plan.hpp"

#include "core/containers.hpp"
#include "machines/gpnpu/compiler/cost/thresholds.hpp"

namespace npusim::gpnpu {
namespace {

using Home = Piece::Home;

struct Lifetime {
  PieceId piece = 0;
  Bytes size;
  int64_t first = -1;
  int64_t last = -1;
  double traffic = 0;

  double saving() const { return traffic / (size.real() * real(last - first + 1)); }
};

/// An input that is read only in part, such as a table or one whose pixels a stride skips, is not
/// worth fetching whole. Nor is state that is read only once.
bool is_better_streamed(const Lifetime& life, const Conditions& conditions) {
  const Piece& piece = conditions.graph.pieces[life.piece];
  const double reads = life.traffic / life.size.real();
  if (piece.is_state) return reads < thresholds::kLeastReadsOfState;
  if (piece.home != Home::input || piece.is_weights) return false;
  if (conditions.chip.device)
    return reads < thresholds::kLeastReadOfAnInputOnADevice &&
           life.size > thresholds::kSmallInputOnADevice;
  // Its size is rounded up, and that is no part of it.
  return life.traffic < thresholds::kLeastReadOfAnInput * (life.size.real() - kAlignment);
}

std::vector<Lifetime> lifetimes_of(const Conditions& conditions, const std::vector<Region>& regions,
                                   const std::vector<double>& held) {
  std::vector<Lifetime> all(conditions.graph.pieces.size());
  for (int64_t index = 0; index < count_of(regions); ++index) {
    for_each_transfer(regions[index], [&](const Transfer& transfer, bool) {
      const Piece& piece = conditions.graph.pieces[transfer.piece];
      if (piece.home == Home::constant || piece.home == Home::output || piece.is_kept) return;
      Lifetime& life = all[transfer.piece];
      if (life.first < 0)
        life = {transfer.piece,
                aligned(part_of(piece.bytes_for(conditions.frames), held[transfer.piece])), index,
                index, 0};
      life.last = index;
      life.traffic += transfer.bytes.real() * real(regions[index].branch.slices);
    });
  }
  // A piece that crosses a branch's start or end must stay live through all the branch's slices.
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
  const auto is_idle = [&](const Lifetime& life) {
    return life.first < 0 || is_better_streamed(life, conditions);
  };
  all.erase(std::remove_if(all.begin(), all.end(), is_idle), all.end());
  return all;
}

TensorPlacement place_in_order(const Conditions& conditions, const std::vector<Lifetime>& lifetimes,
                               int64_t regions, Bytes capacity) {
  TensorPlacement placement;
  placement.spans.resize(conditions.graph.pieces.size());
  for (size_t id = 0; id < placement.spans.size(); ++id) {
    if (conditions.graph.pieces[id].is_kept)
      placement.spans[id] = {conditions.chip.working_ocm(), conditions.chip.kept.size};
  }
  SpaceAllocator allocator(regions, capacity);
  for (const Lifetime& life : lifetimes) {
    placement.spans[life.piece] = allocator.place(life.size, life.first, life.last);
    placement.complete = placement.complete && placement.spans[life.piece];
  }
  placement.live = mapped(sequence<int64_t>(0, regions),
                          [&](int64_t region) { return allocator.live_bytes(region); });
  placement.carried = placement.live;
  for (const Lifetime& life : lifetimes) {
    if (placement.spans[life.piece]) placement.carried[life.first] -= life.size;
  }
  placement.high_water = allocator.high_water();
  return placement;
}

}  // namespace

TensorPlacement place_tensors(const Conditions& conditions, const std::vector<Region>& regions,
                              const std::vector<double>& held, Bytes capacity) {
  std::vector<Lifetime> lifetimes = lifetimes_of(conditions, regions, held);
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

Bytes ring_budget(const Parameters& chip) {
  return std::min(ocm_share(chip, chip.ring_share), chip.largest_rings);
}

Bytes ring_share(const Conditions& conditions, const Region& region) {
  int64_t rings = 0;
  for_each_transfer(region, [&](const Transfer& transfer, bool) {
    rings += conditions.in_ddr[transfer.piece] || !transfer.remote.empty() ? 1 : 0;
  });
  return ring_budget(conditions.chip) / std::max<int64_t>(rings, 1);
}

}  // namespace npusim::gpnpu
