#include "machines/gpnpu/compiler/ir/mapping.hpp"

#include "machines/gpnpu/compiler/regions/region_parts.hpp"

namespace npusim::gpnpu {
namespace {

int64_t slots_of(const Region& region) {
  int64_t last = 0;
  for (const LrmBuffer& buffer : region.lrm) last = std::max(last, buffer.last);
  return last + 1;
}

}  // namespace

void Conditions::guess_places(Bytes room) {
  in_ddr = mapped(graph.pieces, [&](const Piece& piece) {
    if (piece.is_kept) return false;
    return piece.is_state || piece.home == Piece::Home::constant ||
           piece.home == Piece::Home::output || piece.bytes_for(frames) > room / 2;
  });
}

Halo overlap_of(const Conditions& conditions, const Group& group, TapRoute window) {
  Halo margin = group.margin;
  if (window == TapRoute::border_in_steps) return margin;
  const int64_t held = 2 * conditions.chip.border;
  for (const Group::Load& load : group.loads)
    margin.widen((window == TapRoute::taps_by_dma ? load.side_halo : load.halo) +
                 Halo{-held, -held});
  return margin;
}

void change_buffering(Region& region, Buffering buffering) {
  region.buffering = buffering;
  auto buffer = region.lrm.begin();
  for (const Transfer& load : region.loads)
    (buffer++)->span.size = lrm_size(buffered_bytes(load, buffering.loads, region.loops));
  for (const Transfer& store : region.stores)
    (buffer++)->span.size = lrm_size(buffered_bytes(store, buffering.stores, region.loops));
}

Bytes allocate_lrm(Region& region, const Parameters& chip) {
  // Long lives first, as the short ones then fill the gaps.
  std::vector<LrmBuffer*> order;
  for (LrmBuffer& buffer : region.lrm) {
    if (!buffer.span.size.zero()) order.push_back(&buffer);
  }
  std::stable_sort(order.begin(), order.end(), [](const LrmBuffer* a, const LrmBuffer* b) {
    return a->last - a->first > b->last - b->first;
  });
  const int64_t slots = slots_of(region);
  SpaceAllocator allocator(slots, Bytes(std::numeric_limits<int64_t>::max()));
  allocator.place(chip.reserved_lrm, 0, slots - 1);
  for (LrmBuffer* buffer : order) {
    buffer->span = allocator.place(buffer->span.size, buffer->first, buffer->last).value();
  }
  auto buffer = region.lrm.begin();
  for (auto* transfers : {&region.loads, &region.stores}) {
    for (Transfer& transfer : *transfers) transfer.lrm = (buffer++)->span;
  }
  return allocator.high_water();
}

LrmFit fit_to_lrm(const Region& region, const Parameters& chip) {
  Bytes sum = chip.reserved_lrm;
  for (const LrmBuffer& buffer : region.lrm) sum += buffer.span.size;
  if (sum <= chip.lrm) return LrmFit::surely;
  for (int64_t slot = slots_of(region) - 1; slot >= 0; --slot) {
    Bytes live = chip.reserved_lrm;
    for (const LrmBuffer& buffer : region.lrm) {
      if (buffer.first <= slot && slot <= buffer.last) live += buffer.span.size;
    }
    if (live > chip.lrm) return LrmFit::never;
  }
  return LrmFit::unless_fragmented;
}

bool are_alike(const Mapping& a, const Mapping& b) {
  const auto identity_of = [](const Mapping& mapping) {
    return std::tuple(
        mapping.packing, mapping.window, mapping.tiling.tiles, mapping.tiling.partitions,
        mapping.leftover ? mapping.leftover->partitions : 0, mapping.passes, mapping.chunks,
        mapping.chunks_cut_input, mapping.buffering.loads, mapping.buffering.stores);
  };
  return identity_of(a) == identity_of(b);
}

}  // namespace npusim::gpnpu
