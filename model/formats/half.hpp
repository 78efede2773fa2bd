#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

namespace npusim {

/// The value of an IEEE 754 binary16. A NaN comes out as an infinity.
inline double from_half(uint64_t bits) {
  const auto exponent = static_cast<int>((bits >> 10U) & 0x1FU);
  const auto fraction = static_cast<double>(bits & 0x3FFU);
  double size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0x1F) size = HUGE_VAL;
  return (bits & 0x8000U) != 0 ? -size : size;
}

/// The value of a bfloat16, which is the upper half of a float32.
inline double from_bfloat(uint64_t bits) {
  const auto whole = static_cast<uint32_t>(bits << 16U);
  float value = 0;
  std::memcpy(&value, &whole, sizeof value);
  return value;
}

}  // namespace npusim
