#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace npusim {

using std::int64_t;
using std::size_t;

[[noreturn]] void fail_overflow();

inline int64_t checked_mul(int64_t left, int64_t right) {
  int64_t result = 0;
  if (__builtin_mul_overflow(left, right, &result)) fail_overflow();
  return result;
}

inline int64_t checked_add(int64_t left, int64_t right) {
  int64_t result = 0;
  if (__builtin_add_overflow(left, right, &result)) fail_overflow();
  return result;
}

/// For a value of at least 0 and a positive divisor.
constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

constexpr double real(int64_t value) { return static_cast<double>(value); }

constexpr double ratio(int64_t part, int64_t whole) { return real(part) / real(whole); }

/// Truncates, clamping to the range of the result. NaN gives 0.
inline int64_t saturate(double value) {
  constexpr double limit = 9223372036854775808.0;
  if (std::isnan(value)) return 0;
  if (value >= limit) return std::numeric_limits<int64_t>::max();
  if (value <= -limit) return std::numeric_limits<int64_t>::min();
  return static_cast<int64_t>(value);
}

/// Rounds up, ignoring the rounding error of the arithmetic that gave `value`.
inline int64_t ceil_to_int(double value) { return saturate(std::ceil(value - 1e-7)); }

/// total × part / whole, rounded down, without overflow on the way.
inline int64_t scaled(int64_t total, int64_t part, int64_t whole) {
  int64_t product = 0;
  if (!__builtin_mul_overflow(total, part, &product)) return product / whole;
  __extension__ using Wide = __int128;
  return static_cast<int64_t>(static_cast<Wide>(total) * part / whole);
}

/// Share number `index` of `total` cut into `parts`. The shares sum to `total` exactly.
inline int64_t share(int64_t total, int64_t index, int64_t parts) {
  return scaled(total, index + 1, parts) - scaled(total, index, parts);
}

template <typename Container>
int64_t count_of(const Container& container) {
  return static_cast<int64_t>(container.size());
}

template <typename Container>
int64_t product(const Container& factors) {
  int64_t result = 1;
  for (const int64_t factor : factors) result = checked_mul(result, factor);
  return result;
}

}  // namespace npusim
