#include "formats/builder/raw_values.hpp"

#include <cmath>
#include <cstring>

namespace npusim {
namespace {

template <typename To, typename From>
To from_bits(From bits) {
  To value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// The value of an IEEE 754 binary16. A NaN comes out as an infinity.
double from_half(uint64_t bits) {
  const auto exponent = static_cast<int>((bits >> 10U) & 0x1FU);
  const auto fraction = static_cast<double>(bits & 0x3FFU);
  double size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0x1F) size = HUGE_VAL;
  return (bits & 0x8000U) != 0 ? -size : size;
}

}  // namespace

double decoded(uint64_t bits, DataType type) {
  switch (type) {
    case DataType::f32:
      return from_bits<float>(static_cast<uint32_t>(bits));
    case DataType::f64:
      return from_bits<double>(bits);
    case DataType::f16:
      return from_half(bits);
    case DataType::bf16:
      return from_bits<float>(static_cast<uint32_t>(bits << 16U));
    case DataType::i8:
      return static_cast<int8_t>(bits);
    case DataType::i16:
      return static_cast<int16_t>(bits);
    case DataType::i32:
      return static_cast<int32_t>(bits);
    case DataType::i64:
      return real(static_cast<int64_t>(bits));
    default:
      return static_cast<double>(bits);
  }
}

Values from_raw(std::string_view bytes, DataType type) {
  const size_t width = bits_of(type) / 8;
  Values values(width == 0 ? 0 : bytes.size() / width);
  for (size_t index = 0; index < values.size(); ++index) {
    uint64_t bits = 0;
    for (size_t i = width; i-- > 0;)
      bits = bits << 8U | static_cast<unsigned char>(bytes[index * width + i]);
    values[index] = decoded(bits, type);
  }
  return values;
}

ValueReader raw_reader(std::string_view bytes, DataType type) {
  return [=](int64_t first, int64_t count) {
    const int64_t width = bits_of(type) / 8;
    if ((first + count) * width > count_of(bytes)) return Values{};
    return from_raw(bytes.substr(first * width, count * width), type);
  };
}

}  // namespace npusim
