#pragma once

#include <string>

#include "core/arithmetic.hpp"

namespace npusim {

/// A count that adds only to its own kind, with overflow checks.
template <typename Unit>
class Quantity {
 public:
  constexpr Quantity() = default;
  constexpr explicit Quantity(int64_t count) : count_(count) {}

  constexpr int64_t count() const { return count_; }
  constexpr double real() const { return static_cast<double>(count_); }
  constexpr bool zero() const { return count_ == 0; }

  Quantity& operator+=(Quantity other) { return *this = *this + other; }
  Quantity& operator-=(Quantity other) { return *this = *this - other; }
  friend Quantity operator+(Quantity a, Quantity b) {
    return Quantity(checked_add(a.count_, b.count_));
  }
  friend Quantity operator-(Quantity a, Quantity b) { return Quantity(a.count_ - b.count_); }
  friend Quantity operator*(Quantity a, int64_t n) { return Quantity(checked_mul(a.count_, n)); }
  friend Quantity operator/(Quantity a, int64_t n) { return Quantity(a.count_ / n); }
  friend Quantity operator%(Quantity a, Quantity b) { return Quantity(a.count_ % b.count_); }
  friend bool operator==(Quantity a, Quantity b) { return a.count_ == b.count_; }
  friend bool operator!=(Quantity a, Quantity b) { return a.count_ != b.count_; }
  friend bool operator<(Quantity a, Quantity b) { return a.count_ < b.count_; }
  friend bool operator<=(Quantity a, Quantity b) { return a.count_ <= b.count_; }
  friend bool operator>(Quantity a, Quantity b) { return a.count_ > b.count_; }
  friend bool operator>=(Quantity a, Quantity b) { return a.count_ >= b.count_; }

 private:
  int64_t count_ = 0;
};

using Bytes = Quantity<struct ByteUnit>;
using Cycles = Quantity<struct CycleUnit>;
using Hertz = Quantity<struct HertzUnit>;

constexpr int64_t kKiB = 1024;
constexpr int64_t kMiB = 1024 * kKiB;
constexpr int64_t kGiB = 1024 * kMiB;

inline Bytes share(Bytes total, int64_t index, int64_t parts) {
  return Bytes(share(total.count(), index, parts));
}

inline double seconds(Cycles cycles, Hertz clock) { return cycles.real() / clock.real(); }

/// "7.04 MiB", "512 B".
std::string to_text(Bytes bytes);
/// "1.7 GHz".
std::string to_text(Hertz clock);
/// "2,064,775".
std::string with_commas(int64_t value);

}  // namespace npusim
