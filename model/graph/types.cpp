#include "graph/types.hpp"

#include <array>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

struct DataTypeInfo {
  std::string_view name;
  std::string_view long_name;
  int64_t bits;
};

// In the order of the enumerations.
constexpr std::array<DataTypeInfo, 17> kDataTypes{{
    {"f32", "float32", 32},
    {"f16", "float16", 16},
    {"bf16", "bfloat16", 16},
    {"f64", "float64", 64},
    {"i2", "int2", 2},
    {"u2", "uint2", 2},
    {"i4", "int4", 4},
    {"u4", "uint4", 4},
    {"i8", "int8", 8},
    {"u8", "uint8", 8},
    {"i16", "int16", 16},
    {"u16", "uint16", 16},
    {"i32", "int32", 32},
    {"u32", "uint32", 32},
    {"i64", "int64", 64},
    {"u64", "uint64", 64},
    {"bool", "boolean", 8},
}};
constexpr std::array<std::string_view, 6> kPrecisions{"int8", "int16", "fp16",
                                                      "w4a8", "w4a16", "w8a16"};

}  // namespace

std::string_view name_of(DataType type) { return kDataTypes.at(static_cast<size_t>(type)).name; }

std::optional<DataType> find_data_type(std::string_view name) {
  for (size_t i = 0; i < kDataTypes.size(); ++i) {
    if (equal_ignoring_case(name, kDataTypes.at(i).name) ||
        equal_ignoring_case(name, kDataTypes.at(i).long_name)) {
      return static_cast<DataType>(i);
    }
  }
  return std::nullopt;
}

int64_t bits_of(DataType type) { return kDataTypes.at(static_cast<size_t>(type)).bits; }

bool is_float(DataType type) { return type <= DataType::f64; }

std::string_view name_of(Precision precision) {
  return kPrecisions.at(static_cast<size_t>(precision));
}

Precision parse_precision(std::string_view name) {
  for (size_t i = 0; i < kPrecisions.size(); ++i) {
    if (equal_ignoring_case(name, kPrecisions.at(i))) return static_cast<Precision>(i);
  }
  fail("unknown precision {}; use one of {}", quote(name), fmt::join(kPrecisions, ", "));
}

Precision with_integers_alone(Precision precision) {
  if (!is_float(precision)) return precision;
  return weight_bits(precision) == 4 ? Precision::w4a8 : Precision::int8;
}

int64_t activation_bytes(Precision precision) {
  return precision == Precision::int16 || is_float(precision) ? 2 : 1;
}

int64_t weight_bits(Precision precision) {
  if (precision == Precision::w4a8 || precision == Precision::w4a16) return 4;
  return precision == Precision::w8a16 ? 8 : 8 * activation_bytes(precision);
}

std::string to_text(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

Shape parse_shape(std::string_view text) {
  const std::string lowered = lower(text);
  return mapped(split(lowered, has_part(text, ",") ? ',' : 'x'), [&](std::string_view part) {
    const auto size = parse_integer(trim(part));
    if (!size) fail("{} is not a shape such as 1x3x320x320", quote(text));
    return *size;
  });
}

int64_t normalize_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) fail("axis {} is outside a tensor of rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Axes normalize_axes(const Axes& axes, int64_t rank) {
  Axes result;
  for (const int64_t axis : axes) {
    if (contains(result, normalize_axis(axis, rank))) fail("axis {} is given twice", axis);
    result.push_back(normalize_axis(axis, rank));
  }
  return result;
}

int64_t span_of(const Shape& shape, int64_t first, int64_t last) {
  int64_t result = 1;
  for (int64_t axis = first; axis < last; ++axis) result = checked_mul(result, shape[axis]);
  return result;
}

Shape without_ones(Shape shape) {
  shape.erase(std::remove(shape.begin(), shape.end(), 1), shape.end());
  return shape;
}

Shape broadcast(const Shape& left, const Shape& right) {
  if (left.size() < right.size()) return broadcast(right, left);
  Shape result = left;
  const size_t offset = left.size() - right.size();
  for (size_t axis = 0; axis < right.size(); ++axis) {
    int64_t& size = result[axis + offset];
    if (size != right[axis] && size != 1 && right[axis] != 1) {
      fail("shapes {} and {} do not broadcast", to_text(left), to_text(right));
    }
    if (size == 1) size = right[axis];
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](int64_t a, int64_t b) { return a == 1 || a == b; });
}

}  // namespace npusim
