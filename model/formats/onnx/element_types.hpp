#pragma once

#include <array>
#include <optional>

#include "core/errors.hpp"
#include "graph/types.hpp"

namespace npusim {

/// By ONNX's TensorProto.DataType. The 8-bit and 4-bit floats count as integers of their width.
inline std::optional<DataType> find_element_type(int64_t code) {
  using T = DataType;
  static constexpr std::array<std::optional<DataType>, 27> types{
      std::nullopt, T::f32,       T::u8,      T::i8,  T::u16, T::i16, T::i32,
      T::i64,       std::nullopt, T::boolean, T::f16, T::f64, T::u32, T::u64,
      std::nullopt, std::nullopt, T::bf16,    T::i8,  T::i8,  T::i8,  T::i8,
      T::u4,        T::i4,        T::i4,      T::u8,  T::u2,  T::i2};
  return code >= 0 && code < count_of(types) ? types.at(code) : std::nullopt;
}

inline DataType element_type(int64_t code) {
  const auto type = find_element_type(code);
  if (!type) fail("element type {} is not supported (strings and complex numbers are not)", code);
  return *type;
}

}  // namespace npusim
