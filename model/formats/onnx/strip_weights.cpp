#include "formats/onnx/strip_weights.hpp"

#include <npusim_onnx.pb.h>

#include <sstream>

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/builder/builder.hpp"
#include "formats/onnx/element_types.hpp"

namespace npusim {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

enum WireType { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

[[noreturn]] void fail_truncated() {
  fail("the file ends in the middle of a field: it is truncated, or not an ONNX model");
}

void put_varint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7U) out += static_cast<char>(value | 0x80U);
  out += static_cast<char>(value);
}

bool is_tensor_data(const Descriptor& message, uint64_t field) {
  return &message == onnx::TensorProto::descriptor() &&
         field >= onnx::TensorProto::kFloatDataFieldNumber &&
         field <= onnx::TensorProto::kUint64DataFieldNumber &&
         field != onnx::TensorProto::kNameFieldNumber;
}

std::string note_of_field(int64_t offset, int64_t size) {
  onnx::TensorProto note;
  auto& entry = *note.add_external_data();
  entry.set_key(kStrippedField);
  entry.set_value(fmt::format("{} {}", offset, size));
  return note.SerializeAsString();
}

class Stripper {
 public:
  Stripper(std::streambuf& model, bool keeps_data) : model_(model), keeps_data_(keeps_data) {}

  /// Reads a message of `size` bytes.
  std::string stripped(const Descriptor& message, int64_t size, int64_t depth) {
    if (depth > 4 * limits::kNesting)
      fail("graphs are nested past the limit of {} levels", limits::kNesting);
    count_memory(size_in_memory(message));
    const int64_t end = position_ + size;
    std::string out;
    DataType data = DataType::f32;
    while (position_ < end) {
      const int64_t start = position_;
      const uint64_t tag = take_varint(end);
      const uint64_t number = tag >> 3U;
      const uint64_t wire_type = tag & 7U;
      if (number == 0 || number > FieldDescriptor::kMaxNumber) fail("this is not an ONNX model");
      // Each field may take a slot in a list, with room for the list to grow.
      count_memory(16);
      if (wire_type == varint) {
        const uint64_t value = take_varint(end);
        if (number == onnx::TensorProto::kDataTypeFieldNumber)
          data = find_element_type(static_cast<int64_t>(value)).value_or(DataType::f32);
        put_varint(out, tag);
        put_varint(out, value);
      } else if (wire_type == fixed64 || wire_type == fixed32) {
        put_varint(out, tag);
        out += take(within(wire_type == fixed64 ? 8 : 4, end));
      } else if (wire_type == delimited) {
        const int64_t length = within(take_varint(end), end);
        constexpr int64_t longest_varint = 10;
        if (!keeps_data_ && is_tensor_data(message, number) &&
            length > most_known_values(data) * longest_varint) {
          skip(length);
          out += note_of_field(start, position_ - start);
          continue;
        }
        const std::string body =
            body_of(message.FindFieldByNumber(static_cast<int>(number)), length, depth);
        put_varint(out, tag);
        put_varint(out, body.size());
        out += body;
      } else {
        fail("this is not an ONNX model");
      }
    }
    return out;
  }

 private:
  std::string body_of(const FieldDescriptor* field, int64_t length, int64_t depth) {
    if (field != nullptr && field->message_type() != nullptr)
      return stripped(*field->message_type(), length, depth + 1);
    // In a packed list, each byte may be a 64-bit number.
    const bool holds_varints =
        field != nullptr && field->is_packable() && field->type() != FieldDescriptor::TYPE_FLOAT;
    count_memory(holds_varints ? 8 * length : 48 + length);
    return take(length);
  }

  int64_t size_in_memory(const Descriptor& message) {
    const auto [known, is_new] = sizes_.try_emplace(&message, 0);
    if (is_new)
      known->second = static_cast<int64_t>(google::protobuf::MessageFactory::generated_factory()
                                               ->GetPrototype(&message)
                                               ->SpaceUsedLong());
    return known->second;
  }

  void count_memory(int64_t bytes) {
    if ((memory_ += bytes) > limits::kOnnxParsedBytes)
      fail("the model has so many parts that they would take more memory than the limit of {}",
           to_text(Bytes(limits::kOnnxParsedBytes)));
  }

  int64_t within(uint64_t size, int64_t end) const {
    if (size > static_cast<uint64_t>(end - position_)) fail_truncated();
    return static_cast<int64_t>(size);
  }

  std::string take(int64_t size) {
    if (position_ + size - skipped_ > limits::kOnnxStructureBytes)
      fail("without its weights, the model is past the limit of {}",
           to_text(Bytes(limits::kOnnxStructureBytes)));
    std::string bytes(size, '\0');
    if (model_.sgetn(bytes.data(), size) != size) fail_truncated();
    position_ += size;
    return bytes;
  }

  void skip(int64_t size) {
    if (model_.pubseekoff(size, std::ios::cur, std::ios::in) < 0) fail_truncated();
    position_ += size;
    skipped_ += size;
  }

  uint64_t take_varint(int64_t end) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const int byte = position_++ < end ? model_.sbumpc() : EOF;
      if (byte == EOF) fail_truncated();
      value |= (static_cast<uint64_t>(byte) & 0x7FU) << shift;
      if (byte < 0x80) return value;
    }
    fail("this is not an ONNX model");
  }

  std::streambuf& model_;
  bool keeps_data_;
  int64_t position_ = 0;
  int64_t skipped_ = 0;
  int64_t memory_ = 0;
  std::map<const Descriptor*, int64_t> sizes_;
};

}  // namespace

std::string strip_weights(std::streambuf& model, int64_t size) {
  return Stripper(model, false).stripped(*onnx::ModelProto::descriptor(), size, 0);
}

std::string strip_weights(std::string_view model) {
  constexpr int64_t most_kept = 64 * kMiB;
  std::stringbuf bytes(std::string{model});
  return Stripper(bytes, count_of(model) <= most_kept)
      .stripped(*onnx::ModelProto::descriptor(), count_of(model), 0);
}

}  // namespace npusim
