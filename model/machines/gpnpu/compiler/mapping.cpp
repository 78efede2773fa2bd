#include "machines/gpnpu/compiler/mapping.hpp"

#include <fmt/format.h>

#include "core/containers.hpp"
#include "io/text.hpp"
#include "machines/gpnpu/compiler/region_parts.hpp"

namespace npusim::gpnpu {
namespace {

int64_t slots_of(const Region& region) {
  int64_t last = 0;
  for (const LrmBuffer& buffer : region.lrm) last = std::max(last, buffer.last);
  return last + 1;
}

std::string arrangement(const Kernel& lead, const Mapping& mapping, const Parameters& chip) {
  if (lead.form == Kernel::Form::attention) {
    return mapping.partitions == 1 ? "token per PE"
                                   : "token per PE in " + counted(mapping.partitions, "partition");
  }
  if (mapping.partitions == 1) return lead.grid.is_list() ? "token per PE" : "pixel per PE";
  const bool vector = lead.grid.positions() == 1 || 2 * mapping.partitions > chip.pes();
  return vector && lead.grid.is_list() ? "channels across PEs"
                                       : counted(mapping.partitions, "partition");
}

}  // namespace

void change_buffering(Region& region, const Mapping& mapping) {
  region.load_buffers = mapping.load_buffers;
  region.store_buffers = mapping.store_buffers;
  auto buffer = region.lrm.begin();
  for (const Transfer& load : region.loads)
    (buffer++)->span.size = lrm_size(buffered_bytes(load, mapping.load_buffers, region.loops));
  for (const Transfer& store : region.stores)
    (buffer++)->span.size = lrm_size(buffered_bytes(store, mapping.store_buffers, region.loops));
}

Bytes allocate_lrm(Region& region, const Parameters& chip) {
  // Long lives first, as the short ones then fill the gaps.
  std::vector<LrmBuffer*> order;
  for (LrmBuffer& buffer : region.lrm) order.push_back(&buffer);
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

bool fits_lrm(Region& region, const Parameters& chip) {
  const Bytes capacity = chip.lrm;
  Bytes sum = chip.reserved_lrm;
  for (const LrmBuffer& buffer : region.lrm) sum += buffer.span.size;
  if (sum <= capacity) return true;
  for (int64_t slot = slots_of(region) - 1; slot >= 0; --slot) {
    Bytes live = chip.reserved_lrm;
    for (const LrmBuffer& buffer : region.lrm) {
      if (buffer.first <= slot && slot <= buffer.last) live += buffer.span.size;
    }
    if (live > capacity) return false;
  }
  return allocate_lrm(region, chip) <= capacity;
}

std::string describe(const Conditions& conditions, const Group& group, const Mapping& mapping,
                     const Region& region) {
  std::string text = arrangement(conditions.graph.kernels[group.first], mapping, conditions.chip) +
                     ", " + counted(region.loops.tiles, "tile");
  if (region.loops.passes > 1) text += fmt::format(", {} passes", with_commas(region.loops.passes));
  if (region.loops.chunks > 1) text += ", " + counted(region.loops.chunks, "chunk");
  return text;
}

}  // namespace npusim::gpnpu
