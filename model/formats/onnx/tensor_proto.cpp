#include "formats/onnx/tensor_proto.hpp"

#include <npusim_onnx.pb.h>

#include <cstring>
#include <fstream>

#include "core/containers.hpp"
#include "formats/builder.hpp"
#include "formats/half.hpp"
#include "formats/onnx/element_types.hpp"
#include "graph/graph.hpp"
#include "io/files.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

template <typename To, typename From>
To from_bits(From bits) {
  To value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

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

/// Little-endian, as ONNX stores them.
std::vector<double> from_raw(std::string_view bytes, DataType type) {
  const size_t width = bits_of(type) / 8;
  std::vector<double> values;
  for (size_t at = 0; at + width <= bytes.size(); at += width) {
    uint64_t bits = 0;
    for (size_t i = width; i-- > 0;) bits = bits << 8U | static_cast<unsigned char>(bytes[at + i]);
    values.push_back(decoded(bits, type));
  }
  return values;
}

std::string external_bytes(const onnx::TensorProto& tensor, const std::string& model_file,
                           int64_t size) {
  std::string location;
  int64_t offset = 0;
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parse_integer(entry.value()).value_or(-1);
  }
  // ONNX allows only paths below the model's folder.
  const std::string path = beside(model_file, location);
  if (starts_with(location, "/") || contains(split(location, '/'), "..") || !is_file(path))
    return "";
  std::string bytes(size, '\0');
  std::ifstream file(path, std::ios::binary);
  return file.seekg(offset).read(bytes.data(), size) ? bytes : "";
}

std::vector<double> stored_values(const onnx::TensorProto& tensor, const TensorType& type,
                                  const std::string& model_file) {
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
    constexpr int64_t longest_shape_operand = 64;
    if (is_float(type.data) && type.elements() > longest_shape_operand) return {};
    const int64_t size = type.elements() * bits_of(type.data) / 8;
    return from_raw(external_bytes(tensor, model_file, size), type.data);
  }
  if (tensor.has_raw_data()) return from_raw(tensor.raw_data(), type.data);
  const auto number = [](auto value) { return static_cast<double>(value); };
  if (type.data == DataType::f32) return mapped(tensor.float_data(), number);
  if (type.data == DataType::f64) return mapped(tensor.double_data(), number);
  if (type.data == DataType::i64) return mapped(tensor.int64_data(), number);
  if (tensor.uint64_data_size() > 0) return mapped(tensor.uint64_data(), number);
  return mapped(tensor.int32_data(),
                [&](int32_t bits) { return decoded(static_cast<uint32_t>(bits), type.data); });
}

}  // namespace

TensorType type_of(const onnx::TensorProto& tensor) {
  TensorType type{element_type(tensor.data_type()), {tensor.dims().begin(), tensor.dims().end()}};
  check_tensor(type, true);
  return type;
}

std::vector<double> values_of(const onnx::TensorProto& tensor, const std::string& model_file) {
  const TensorType type = type_of(tensor);
  if (bits_of(type.data) < 8 || type.elements() > most_known_values(type.data)) return {};
  std::vector<double> values = stored_values(tensor, type, model_file);
  if (count_of(values) != type.elements()) values.clear();
  return values;
}

}  // namespace npusim
