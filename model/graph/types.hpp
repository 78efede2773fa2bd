#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/quantities.hpp"

namespace npusim {

using Shape = std::vector<int64_t>;
using Axes = std::vector<int64_t>;

enum class DataType {
  f32,
  f16,
  bf16,
  f64,
  i2,
  u2,
  i4,
  u4,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  boolean
};

std::string_view name_of(DataType type);
std::optional<DataType> find_data_type(std::string_view name);
int64_t bits_of(DataType type);
bool is_float(DataType type);

struct TensorType {
  DataType data = DataType::f32;
  Shape shape;

  int64_t rank() const { return count_of(shape); }
  int64_t elements() const { return product(shape); }
  friend bool operator==(const TensorType& a, const TensorType& b) {
    return a.data == b.data && a.shape == b.shape;
  }
};

/// The number format in which an operator runs. The last two are fp16 with integer weights.
enum class Precision { int8, int16, fp16, w4a8, w4a16, w8a16 };

struct PrecisionRule {
  std::string pattern;  ///< A glob over operator names.
  Precision precision = Precision::int8;
};

std::string_view name_of(Precision precision);
Precision parse_precision(std::string_view name);
/// Whether the activations are floating-point.
inline bool is_float(Precision precision) {
  return precision == Precision::fp16 || precision >= Precision::w4a16;
}
/// What a chip without floating point runs in its place.
Precision with_integers_alone(Precision precision);
int64_t activation_bytes(Precision precision);
int64_t weight_bits(Precision precision);

/// "1x3x640x640", or "scalar".
std::string to_text(const Shape& shape);
/// Reads "1x3x640x640" or "1,3,640,640".
Shape parse_shape(std::string_view text);

/// Turns a negative axis into its position, and refuses one outside the rank.
int64_t normalize_axis(int64_t axis, int64_t rank);
/// Also refuses an axis that is given twice.
Axes normalize_axes(const Axes& axes, int64_t rank);
/// The product of the sizes of axes first to last - 1.
int64_t span_of(const Shape& shape, int64_t first, int64_t last);
Shape without_ones(Shape shape);
/// NumPy's broadcasting.
Shape broadcast(const Shape& left, const Shape& right);
bool broadcasts_to(const Shape& from, const Shape& to);

}  // namespace npusim
