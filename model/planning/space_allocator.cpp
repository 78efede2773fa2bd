#include "planning/space_allocator.hpp"

#include <algorithm>

namespace npusim {

std::optional<Span> SpaceAllocator::place(Bytes size, int64_t first, int64_t last) {
  if (size > capacity_) return std::nullopt;
  std::vector<Span> taken;
  taken.reserve(live_[first].size() + (last - first));
  for (int64_t slot = first; slot <= last; ++slot) {
    for (const Block& block : live_[slot]) {
      if (slot == first || block.first == slot) taken.push_back(block.span);
    }
  }
  std::sort(taken.begin(), taken.end(), [](Span a, Span b) { return a.address < b.address; });
  Span span{Bytes(), size};
  for (const Span other : taken) {
    if (span.end() <= other.address) break;
    span.address = std::max(span.address, other.end());
  }
  if (span.end() > capacity_) return std::nullopt;
  for (int64_t slot = first; slot <= last; ++slot) live_[slot].push_back({span, first});
  high_water_ = std::max(high_water_, span.end());
  return span;
}

Bytes SpaceAllocator::live_bytes(int64_t slot) const {
  Bytes total;
  for (const Block& block : live_[slot]) total += block.span.size;
  return total;
}

}  // namespace npusim
