#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <tuple>

namespace npusim {

/// A hash of the numbers that a computation depends on, so wide that different ones never share it.
struct CacheKey {
  uint64_t low = 0;
  uint64_t high = 0;

  friend bool operator==(CacheKey a, CacheKey b) { return a.low == b.low && a.high == b.high; }
  friend bool operator<(CacheKey a, CacheKey b) {
    return std::tie(a.low, a.high) < std::tie(b.low, b.high);
  }
  struct Hash {
    size_t operator()(CacheKey key) const noexcept { return key.low; }
  };
};

class KeyWriter {
 public:
  /// For plain numbers without padding between them.
  template <typename Plain>
  void add_whole(const Plain& plain) {
    if (size_ + sizeof plain > bytes_.size()) fold();
    std::memcpy(bytes_.data() + size_, &plain, sizeof plain);
    size_ += sizeof plain;
  }
  template <typename... Numbers>
  void add(Numbers... numbers) {
    const double values[] = {static_cast<double>(numbers)...};
    add_whole(values);
  }
  /// For flags, kinds and other numbers below 256.
  template <typename... Numbers>
  void add_small(Numbers... numbers) {
    const uint8_t values[] = {static_cast<uint8_t>(numbers)...};
    add_whole(values);
  }

  CacheKey key() const;

 private:
  /// Makes room, by writing the key so far in place of its numbers.
  void fold();

  std::array<char, 4096> bytes_;
  size_t size_ = 0;
};

}  // namespace npusim
