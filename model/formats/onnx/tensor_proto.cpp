#include "formats/onnx/tensor_proto.hpp"

#include <npusim_onnx.pb.h>

#include <fstream>
#include <memory>

#include "core/containers.hpp"
#include "formats/builder/builder.hpp"
#include "formats/builder/raw_values.hpp"
#include "formats/onnx/element_types.hpp"
#include "formats/onnx/strip_weights.hpp"
#include "graph/graph.hpp"
#include "io/files.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// Empty unless the file holds all of these bytes.
std::string bytes_in(const std::string& path, int64_t offset, int64_t size) {
  if (!is_file(path) || offset < 0 || size < 0) return "";
  std::string bytes(size, '\0');
  std::ifstream file(path, std::ios::binary);
  return file.seekg(offset).read(bytes.data(), size) ? bytes : "";
}

std::string external_bytes(const onnx::TensorProto& tensor, const std::string& model_file,
                           int64_t first, int64_t size) {
  std::string location;
  int64_t offset = 0;
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parse_integer(entry.value()).value_or(-1);
  }
  // ONNX allows only paths below the model's folder.
  if (starts_with(location, "/") || contains(split(location, '/'), "..") || offset < 0 ||
      __builtin_add_overflow(offset, first, &offset))
    return "";
  return bytes_in(beside(model_file, location), offset, size);
}

/// A tensor with the data that strip_weights left in the file, or null if it left none.
std::shared_ptr<onnx::TensorProto> restored(const onnx::TensorProto& tensor,
                                            const std::string& model_file) {
  constexpr int64_t most_bytes = 256 * kMiB + kKiB;
  std::shared_ptr<onnx::TensorProto> whole;
  int64_t bytes = 0;
  for (const auto& entry : tensor.external_data()) {
    const auto place = split(entry.value(), ' ');
    if (entry.key() != kStrippedField || place.size() != 2) continue;
    if (!whole) whole = std::make_shared<onnx::TensorProto>(tensor);
    const int64_t size =
        std::clamp<int64_t>(parse_integer(place[1]).value_or(0), 0, most_bytes + 1);
    if ((bytes += size) > most_bytes ||
        !whole->MergeFromString(bytes_in(model_file, parse_integer(place[0]).value_or(-1), size)))
      return std::make_shared<onnx::TensorProto>();
  }
  return whole;
}

/// Elements `first` to `first` + `count` - 1, or none.
Values stored_values(const onnx::TensorProto& tensor, const TensorType& type,
                     const std::string& model_file, int64_t first, int64_t count) {
  const int64_t width = bits_of(type.data) / 8;
  if (width == 0) return {};
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL)
    return from_raw(external_bytes(tensor, model_file, first * width, count * width), type.data);
  if (tensor.has_raw_data()) {
    if (count_of(tensor.raw_data()) / width != type.elements()) return {};
    return raw_reader(tensor.raw_data(), type.data)(first, count);
  }
  const auto part_of = [&](const auto& list, auto convert) {
    Values values(list.size() == type.elements() ? count : 0);
    if (!values.empty())
      std::transform(list.begin() + first, list.begin() + first + count, values.begin(), convert);
    return values;
  };
  const auto number = [](auto value) { return static_cast<double>(value); };
  if (type.data == DataType::f32) return part_of(tensor.float_data(), number);
  if (type.data == DataType::f64) return part_of(tensor.double_data(), number);
  if (type.data == DataType::i64) return part_of(tensor.int64_data(), number);
  if (tensor.uint64_data_size() > 0) return part_of(tensor.uint64_data(), number);
  return part_of(tensor.int32_data(),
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
  constexpr int64_t longest_shape_operand = 64;
  const bool is_external = tensor.data_location() == onnx::TensorProto::EXTERNAL;
  if (type.elements() >
      (is_external && is_float(type.data) ? longest_shape_operand : most_known_values(type.data)))
    return {};
  return stored_values(tensor, type, model_file, 0, type.elements());
}

ValueReader reader_of(const onnx::TensorProto& tensor, const std::string& model_file) {
  return [&tensor, &model_file, whole = std::shared_ptr<onnx::TensorProto>()](
             int64_t first, int64_t count) mutable {
    if (!whole) whole = restored(tensor, model_file);
    return stored_values(whole ? *whole : tensor, type_of(tensor), model_file, first, count);
  };
}

}  // namespace npusim
