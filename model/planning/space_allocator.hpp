#pragma once

#include <optional>
#include <vector>

#include "core/quantities.hpp"

namespace npusim {

/// A range of addresses.
struct Span {
  Bytes address;
  Bytes size;

  Bytes end() const { return address + size; }
};

/// Places buffers that live for a range of time slots, each at the lowest address that is free for
/// all of its life.
class SpaceAllocator {
 public:
  SpaceAllocator(int64_t slots, Bytes capacity) : capacity_(capacity), live_(slots) {}

  /// For slots `first` to `last`, both included. Nothing when no gap is large enough.
  std::optional<Span> place(Bytes size, int64_t first, int64_t last);

  /// The end of the highest buffer.
  Bytes high_water() const { return high_water_; }
  Bytes live_bytes(int64_t slot) const;

 private:
  struct Block {
    Span span;
    int64_t first;
  };

  Bytes capacity_;
  Bytes high_water_;
  std::vector<std::vector<Block>> live_;
};

}  // namespace npusim
